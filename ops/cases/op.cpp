#include "ops/cases/op.hpp"

#include "ops/require.hpp"

namespace test_ops {

void require_positive(std::string_view name, std::span<const int64_t> sizes) {
  for (const int64_t size : sizes) require(size >= 1, "{} must be at least 1, not {}", name, size);
}

void require_floats(std::string_view op, const Type& type) {
  require(!type.quantized() && !type.integer(), "{} does not take type={}", op, type.name);
}

}  // namespace test_ops
