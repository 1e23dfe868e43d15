#include "ops/cases/parameters.hpp"

#include <algorithm>

#include "ops/require.hpp"

namespace test_ops {

void require_positive(std::string_view name, std::span<const int64_t> sizes) {
  for (const int64_t size : sizes) require(size >= 1, "{} must be at least 1, not {}", name, size);
}

void require_counts(std::string_view names, std::initializer_list<int64_t> counts, int64_t least) {
  for (const int64_t count : counts) {
    require(count >= least && count <= largest_count, "{} must be from {} to 2^30, not {}", names,
            least, count);
  }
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

double elementwise_work(const Graph& graph) {
  double work = 0;
  for (const Storage& storage : graph.storages) work += elementwise_work(storage.layout.shape) / 2;
  return work;
}

std::string unless_one_of(const Type& type, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, type.name) > 0 ? "" : type.name + " tensors";
}

}  // namespace test_ops
