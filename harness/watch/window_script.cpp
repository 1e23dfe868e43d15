#include "harness/watch/window_script.hpp"

#include "backends/ggml/import/import.hpp"
#include "ops/rope/rope.hpp"

namespace test_ops::watch {
namespace {

/// A replay draws positions like those of the program.
void describe_positions(const Positions& positions, Statement& statement) {
  const Operator* op = find_operator(uppercase(statement.head));
  if (op == nullptr || !op->operand_with(OperandRole::positions)) return;
  if (positions.lowest < 0) statement.parameters["shift"] = "1";
  if (positions.reach() > Rope{}.n_ctx)
    statement.parameters["n_ctx"] = std::to_string(std::min<int64_t>(positions.reach(), 1 << 24));
}

}  // namespace

const Piece* piece_of(const Window& window, int tensor) {
  const auto found = std::ranges::find(window.pieces, tensor, &Piece::tensor);
  return found == window.pieces.end() ? nullptr : &*found;
}

bool packs_tables(const Window& window, Likeness likeness) {
  // A replay draws the rest of a table, which must not take long.
  constexpr int64_t largest_table = 1 << 22;
  return likeness == Likeness::picked ||
         std::ranges::any_of(window.pieces, [&](const Piece& piece) {
           return piece.table_axis != absent &&
                  window.tensors[piece.tensor].layout().elements() > largest_table;
         });
}

Shape operand_shape(const Window& window, int tensor, Likeness likeness) {
  Shape shape = window.tensors[tensor].shape;
  const Piece* piece = piece_of(window, tensor);
  if (piece == nullptr) return shape;
  if (likeness == Likeness::picked) return picked_shape(shape, piece->picks);
  if (piece->table_axis != absent && packs_tables(window, likeness))
    shape[piece->table_axis] = std::ssize(piece->picks[piece->table_axis]);
  return shape;
}

std::vector<std::byte> renumbered(const Window& window, const Piece& piece) {
  std::vector<std::byte> bytes = piece.bytes;
  const auto renumber = [&]<typename Number>(Number) {
    for (size_t at = 0; at < bytes.size(); at += sizeof(Number)) {
      if (load<Number>(&bytes[at]) < 0) continue;
      const auto found = std::ranges::lower_bound(piece.named_rows, load<Number>(&bytes[at]));
      store(&bytes[at], static_cast<Number>(found - piece.named_rows.begin()));
    }
  };
  if (!piece.named_rows.empty())
    window.tensors[piece.tensor].type.text() == "i64" ? renumber(int64_t{}) : renumber(int32_t{});
  return bytes;
}

Script script_of(const Window& window, Likeness likeness) {
  const bool is_exact = likeness == Likeness::strides;
  Script script = ggml::import_graph(
      window.tensors,
      {is_exact, [&](int tensor) { return operand_shape(window, tensor, likeness); }});
  for (Statement& statement : script.statements)
    describe_positions(window.location.positions, statement);
  script.reuses_memory = is_exact && window.location.shares_memory;
  return script;
}

}  // namespace test_ops::watch
