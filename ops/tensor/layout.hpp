#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ops/tensor/type.hpp"

namespace test_ops {

/// Innermost dimension first, as in ggml.
using Shape = std::array<int64_t, 4>;

/// The most that the tensors of one case may hold.
inline constexpr int64_t max_case_bytes = int64_t{32} << 30;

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
  bool operator==(const Layout&) const = default;
};

Shape coordinates(const Shape& shape, int64_t index);

/// One allocation.
struct Storage {
  std::string name;
  Layout layout;
};

struct View {
  size_t storage = 0;
  Layout layout;
  int64_t offset = 0;
};

/// The memory of a case. An in-place op has its output in the storage of an input.
struct Signature {
  std::vector<Storage> storages;
  /// In the op's own order; an input that the case goes without is empty.
  std::vector<std::optional<View>> inputs;
  /// Of f32, f16, i32 or i64. Its rows are contiguous and in order.
  View output;

  /// Adds a dense storage, and returns the view of all of it.
  View add_storage(std::string name, const Type& type, const Shape& shape);
  /// The same, but the view is only a corner of it, which has the shape `corner`.
  View add_corner(std::string name, const Type& type, const Shape& shape, const Shape& corner);
  bool holds_input(size_t storage) const;
  int64_t bytes() const;
};

/// A layout at an address, on the host or on a device. Absent inputs have no address.
struct Tensor : Layout {
  std::byte* data = nullptr;

  std::byte* row(int64_t index) const { return data + row_offset(index); }
};

struct Operands {
  std::vector<Tensor> inputs;
  Tensor output;
};

/// `addresses` has one entry for each storage.
Operands bind_operands(const Signature& signature, std::span<std::byte* const> addresses);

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
