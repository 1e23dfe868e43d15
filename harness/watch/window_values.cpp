#include "harness/watch/window_values.hpp"

#include "harness/watch/window_script.hpp"
#include "ops/graph/operators.hpp"
#include "ops/require.hpp"
#include "reference/values.hpp"

namespace test_ops::watch {
namespace {

bool is_node(const SeenTensor& seen) {
  return seen.role == SeenTensor::Role::node;
}

const Operator& operator_of(const SeenTensor& node) {
  return operator_named(node.op.text());
}

/// The index of its source that has this role, or `absent`.
int source_with(const SeenTensor& node, OperandRole role) {
  const auto operand = operator_of(node).operand_with(role);
  return operand ? node.sources[*operand] : absent;
}

bool takes_masked_values(const Operator& op, size_t operand) {
  return op.has(Trait::takes_masked) || op.family == Family::movement ||
         op.operands[operand].role == OperandRole::mask;
}

/// By their bits, since this runs over every weight.
template <typename Bits>
bool holds_non_finite(std::span<const std::byte> bytes, Bits infinity, bool may_be_masked) {
  constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
  const Bits allowed = may_be_masked ? sign | infinity : 0;
  Bits found = 0;
  for (size_t at = 0; at < bytes.size(); at += sizeof(Bits)) {
    const auto bits = load<Bits>(&bytes[at]);
    found |= static_cast<Bits>((bits & infinity) == infinity) & static_cast<Bits>(bits != allowed);
  }
  return found != 0;
}

bool holds_non_finite(const Window& window, const Piece& piece, bool may_be_masked) {
  const std::string_view type = window.tensors[piece.tensor].type.text();
  if (type == "f32") return holds_non_finite<uint32_t>(piece.bytes, 0x7F800000, may_be_masked);
  if (type == "f16") return holds_non_finite<uint16_t>(piece.bytes, 0x7C00, may_be_masked);
  return type == "bf16" && holds_non_finite<uint16_t>(piece.bytes, 0x7F80, may_be_masked);
}

/// A cache is read once it has been written, so it is none.
bool is_given_operand(const Window& window, const Piece& piece) {
  return window.tensors[piece.tensor].role == SeenTensor::Role::operand && !piece.is_update &&
         piece.tensor != source_with(window.tensors.back(), OperandRole::cache);
}

}  // namespace

bool may_give_mask(const Window& window) {
  const Operator& last = operator_of(window.tensors.back());
  // Attention's mask does not reach its result.
  if (last.family == Family::attention) return false;
  const auto makes_mask = [](const SeenTensor& seen) {
    return is_node(seen) && operator_of(seen).has(Trait::makes_masked);
  };
  const auto is_masked_operand = [&](const Piece& piece) {
    return is_given_operand(window, piece) && holds_non_finite(window, piece, false);
  };
  const bool hands_on = !last.operands.empty() && takes_masked_values(last, 0) &&
                        !last.operand_with(OperandRole::cache);
  return hands_on || std::ranges::any_of(window.tensors, makes_mask) ||
         std::ranges::any_of(window.pieces, is_masked_operand);
}

bool check_operands_finite(const Window& window) {
  bool has_stray_mask = false;
  for (const SeenTensor& node : window.tensors) {
    for (size_t i = 0; is_node(node) && i < node.sources.size(); ++i) {
      const Piece* piece = piece_of(window, node.sources[i]);
      if (piece == nullptr || !is_given_operand(window, *piece) ||
          node.sources[i] == source_with(node, OperandRole::cache))
        continue;
      const Operator& op = operator_of(node);
      if (!holds_non_finite(window, *piece, takes_masked_values(op, i))) continue;
      require(op.family == Family::elementwise && !holds_non_finite(window, *piece, true), "{}",
              non_finite_operand);
      has_stray_mask = true;
    }
  }
  return has_stray_mask;
}

void require_distinct_rows(const Window& window, const Codecs& codecs) {
  const SeenTensor& node = window.tensors.back();
  if (source_with(node, OperandRole::cache) == absent) return;
  const Piece* piece = piece_of(window, source_with(node, OperandRole::distinct_row_numbers));
  if (piece == nullptr) return;
  const SeenTensor& seen = window.tensors[piece->tensor];
  std::vector<std::byte> bytes = piece->bytes;
  Values numbers =
      read_outputs({{Layout::dense(seen.layout().type, seen.shape), bytes.data()}}, codecs);
  for (auto row = numbers.begin(); row != numbers.end(); row += seen.shape[0]) {
    std::sort(row, row + seen.shape[0]);
    require(std::adjacent_find(row, row + seen.shape[0]) == row + seen.shape[0],
            "it writes one row twice");
  }
}

}  // namespace test_ops::watch
