#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "ops/tensor/type.hpp"

namespace test_ops {

/// Innermost dimension first, as in ggml.
using Shape = std::array<int64_t, 4>;

/// The most that the tensors of one case may hold. It is more than any device has.
inline constexpr int64_t max_case_bytes = int64_t{1} << 40;

/// Products of sizes from users. Throws std::invalid_argument on overflow.
int64_t checked_product(std::initializer_list<int64_t> factors);

/// Where each element of a tensor lies. Strides are in bytes; the first is from block to block.
struct Layout {
  Type type;
  Shape shape{1, 1, 1, 1};
  Shape strides{};

  static Layout dense(const Type& type, const Shape& shape);

  int64_t rows() const { return shape[1] * shape[2] * shape[3]; }
  int64_t elements() const { return shape[0] * rows(); }
  /// From the first byte to the last, gaps included.
  int64_t extent() const;
  /// Rows are counted through dimensions 1, 2 and 3.
  int64_t row_offset(int64_t row) const;
  /// The number of the row at these coordinates in dimensions 1, 2 and 3.
  int64_t row_at(int64_t i1, int64_t i2, int64_t i3) const {
    return (i3 * shape[2] + i2) * shape[1] + i1;
  }
  /// The coordinates of a row's first element.
  Shape coordinates_of(int64_t row) const {
    return {0, row % shape[1], row / shape[1] % shape[2], row / shape[1] / shape[2]};
  }
  /// Whether the elements lie in order, without gaps. The stride of a dimension of 1 is never used.
  bool is_dense() const;
  /// Whether the two are equal, but for such strides.
  bool lies_like(const Layout& other) const;
  bool operator==(const Layout&) const = default;
};

Shape coordinates(const Shape& shape, int64_t index);
/// Without the ones at its end.
std::vector<std::string> shape_words(const Shape& shape);
std::string shape_list(const Shape& shape);

/// A layout at an address, on the host or on a device. Absent inputs have no address.
struct Tensor : Layout {
  std::byte* data = nullptr;

  std::byte* row(int64_t index) const { return data + row_offset(index); }
};

template <typename Value>
Value load(const std::byte* at) {
  Value value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <typename Value>
void store(std::byte* at, Value value) {
  std::memcpy(at, &value, sizeof value);
}

}  // namespace test_ops
