// A ggml graph as plain data, which can leave the process that built it.
#pragma once

#include <algorithm>
#include <compare>

#include "backends/ggml/library/api.hpp"
#include "ops/tensor/layout.hpp"

namespace test_ops::ggml {

class Name {
 public:
  Name(std::string_view text = "") { text.copy(letters_.data(), letters_.size() - 1); }
  std::string_view text() const { return letters_.data(); }
  // NOLINTNEXTLINE(modernize-use-nullptr)
  auto operator<=>(const Name&) const = default;

 private:
  std::array<char, 64> letters_{};
};

inline constexpr int absent = -1;

/// One of a list, in which each comes after its sources.
struct SeenTensor {
  /// An operand comes from outside the list. A view is of another tensor in it.
  enum class Role { operand, view, node };

  Role role = Role::operand;
  /// For a node: whether its memory holds its result once all have run.
  bool visible = false;
  /// For a node: whether it lies over its first source.
  bool in_place = false;
  Name name;
  Name op;
  Name type;
  int64_t block_size = 1;
  int64_t block_bytes = 4;
  Shape shape{};
  Shape strides{};
  /// Of a view, from its source.
  int64_t offset = 0;
  std::array<int32_t, 16> parameters{};
  /// Indices in the list.
  std::array<int, 10> sources{};

  // Only a whole graph has these, in which no operand is a view.
  /// In the build's own numbering.
  int op_number = 0;
  /// The index of the tensor in whose memory it lies, and where it starts there.
  int owner = absent;
  int64_t owner_offset = 0;
  /// Whether it lies in a buffer of weights.
  bool is_weight = false;

  // NOLINTNEXTLINE(modernize-use-nullptr)
  auto operator<=>(const SeenTensor&) const = default;

  Layout layout() const {
    return {{std::string(type.text()), block_size, block_bytes}, shape, strides};
  }
};

/// All but its role and its sources. `op` is what ggml_op_desc gives.
inline SeenTensor see_tensor(const Tensor& tensor, std::string_view op, const TypeTraits& type) {
  const Tensor* first = tensor.src[0];
  SeenTensor seen{
      .in_place = first != nullptr && tensor.view_src != nullptr &&
                  tensor.view_offs == first->view_offs &&
                  tensor.view_src == (first->view_src != nullptr ? first->view_src : first),
      .name = {},
      .op = op,
      .type = {type.type_name},
      .block_size = type.blck_size,
      .block_bytes = static_cast<int64_t>(type.type_size),
      .shape = std::to_array(tensor.ne),
      .parameters = std::to_array(tensor.op_params)};
  std::ranges::copy(tensor.nb, seen.strides.begin());
  seen.sources.fill(absent);
  return seen;
}

}  // namespace test_ops::ggml
