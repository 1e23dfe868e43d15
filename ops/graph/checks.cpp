#include "ops/graph/checks.hpp"

#include <algorithm>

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

void require_shape(const Node& node, size_t operand, const Shape& shape) {
  if (node.has(operand)) require_operand(node, operand, node.type(operand), shape);
}

void require_operand(const Node& node, size_t operand, const Type& type, const Shape& shape) {
  if (!node.has(operand) || (node.shape(operand) == shape && node.type(operand) == type)) return;
  require(false, "beside the other operands, {}{} should be {}{}", node.type(operand).name,
          shape_list(node.shape(operand)), type.name, shape_list(shape));
}

void require_repeats(std::string_view what, const Shape& part, const Shape& whole) {
  const auto divides = [](int64_t size, int64_t all) { return size > 0 && all % size == 0; };
  require(std::ranges::equal(part, whole, divides), "{}", what);
}

void require_whole_blocks(const Type& type, int64_t length) {
  require(length % type.block_size == 0, "rows of {} must be whole blocks of {}", type.name,
          type.block_size);
}

void require_accumulator(Precision precision) {
  require(precision < Precision::q8, "prec must be def, f32, bf16 or f16");
}

void require_eps(float eps) {
  require(eps >= 0 && eps <= 1e6F, "eps must be from 0 to 1e6");
}

Layout like_first(const Node& node) {
  return shaped(node, node.shape(0));
}

Layout like_first_float(const Node& node) {
  require_floats(node.op->name, node.type(0));
  return like_first(node);
}

Layout shaped(const Node& node, const Shape& shape) {
  return Layout::dense(node.type(0), shape);
}

}  // namespace test_ops
