#include "ops/tensor/layout.hpp"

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
  return row_offset(rows() - 1) + (shape[0] / type.block_size - 1) * strides[0] + type.block_bytes;
}

int64_t Layout::row_offset(int64_t row) const {
  if (row < shape[1]) return row * strides[1];
  const int64_t batch = row / shape[1];
  return row % shape[1] * strides[1] + batch % shape[2] * strides[2] +
         batch / shape[2] * strides[3];
}

Shape coordinates(const Shape& shape, int64_t index) {
  Shape result{};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    result[axis] = index % shape[axis];
    index /= shape[axis];
  }
  return result;
}

View Signature::add_storage(std::string name, const Type& type, const Shape& shape) {
  storages.push_back({std::move(name), Layout::dense(type, shape)});
  return {storages.size() - 1, storages.back().layout, 0};
}

View Signature::add_corner(std::string name, const Type& type, const Shape& shape,
                           const Shape& corner) {
  View view = add_storage(std::move(name), type, shape);
  view.layout.shape = corner;
  return view;
}

bool Signature::holds_input(size_t storage) const {
  return std::ranges::any_of(inputs,
                             [&](const auto& view) { return view && view->storage == storage; });
}

int64_t Signature::bytes() const {
  int64_t total = 0;
  for (const Storage& storage : storages) total += storage.layout.extent();
  return total;
}

Operands bind_operands(const Signature& signature, std::span<std::byte* const> addresses) {
  const auto place = [&](const View& view) {
    return Tensor{view.layout, addresses[view.storage] + view.offset};
  };
  Operands operands{{}, place(signature.output)};
  for (const auto& view : signature.inputs) {
    operands.inputs.push_back(view ? place(*view) : Tensor{});
  }
  return operands;
}

}  // namespace test_ops
