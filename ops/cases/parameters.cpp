#include "ops/cases/parameters.hpp"

#include "ops/require.hpp"

namespace test_ops {

void require_positive(std::string_view name, std::span<const int64_t> sizes) {
  for (const int64_t size : sizes) require(size >= 1, "{} must be at least 1, not {}", name, size);
}

void require_floats(std::string_view op, const Type& type) {
  require(!type.quantized() && !type.integer(), "{} does not take type={}", op, type.name);
}

Shape scaled_shape(const Shape& shape, const Shape& factors) {
  Shape result{};
  for (size_t i = 0; i < result.size(); ++i) result[i] = checked_product({shape[i], factors[i]});
  return result;
}

double elementwise_work(const Shape& shape) {
  return 200 * static_cast<double>((shape[0] + 4) * shape[1] * shape[2] * shape[3]);
}

}  // namespace test_ops
