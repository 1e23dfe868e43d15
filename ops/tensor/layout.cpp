#include "ops/tensor/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/require.hpp"

namespace test_ops {

int64_t checked_product(std::initializer_list<int64_t> factors) {
  int64_t product = 1;
  for (const int64_t factor : factors) {
    require(!__builtin_mul_overflow(product, factor, &product), "the sizes overflow 64 bits");
  }
  return product;
}

Layout Layout::dense(const Type& type, const Shape& shape) {
  const int64_t bytes =
      checked_product({shape[0] / type.block_size, type.block_bytes, shape[1], shape[2], shape[3]});
  require(bytes <= max_case_bytes, "a tensor of {} GiB is over the memory limit of {} GiB a case",
          bytes >> 30, max_case_bytes >> 30);
  const int64_t row = type.bytes(shape[0]);
  return {type, shape, {type.block_bytes, row, row * shape[1], row * shape[1] * shape[2]}};
}

int64_t Layout::extent() const {
  if (elements() == 0) return 0;
  return row_offset(rows() - 1) + (shape[0] / type.block_size - 1) * strides[0] + type.block_bytes;
}

int64_t Layout::row_offset(int64_t row) const {
  if (row < shape[1]) return row * strides[1];
  const int64_t batch = row / shape[1];
  return row % shape[1] * strides[1] + batch % shape[2] * strides[2] +
         batch / shape[2] * strides[3];
}

bool Layout::lies_like(const Layout& other) const {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != other.strides[axis]) return false;
  }
  return type == other.type && shape == other.shape;
}

bool Layout::is_dense() const {
  int64_t bytes = type.block_bytes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t count = axis == 0 ? shape[0] / type.block_size : shape[axis];
    if (count > 1 && strides[axis] != bytes) return false;
    bytes *= count;
  }
  return true;
}

Shape coordinates(const Shape& shape, int64_t index) {
  Shape result{};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    result[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return result;
}

std::vector<std::string> shape_words(const Shape& shape) {
  std::vector<std::string> words;
  for (const int64_t size : shape) words.push_back(std::to_string(size));
  while (words.size() > 1 && words.back() == "1") words.pop_back();
  return words;
}

std::string shape_list(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape_words(shape), ","));
}

}  // namespace test_ops
