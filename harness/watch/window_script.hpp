#pragma once

#include "backends/ggml/watch/wire.hpp"
#include "ops/composite/script.hpp"

namespace test_ops::watch {

/// How near a script's operands are to the program's.
enum class Likeness {
  /// Only the rows that were read, packed densely.
  picked,
  /// The true shapes.
  shapes,
  /// The true strides too, and shared memory.
  strides
};

/// Null if it was not read.
const Piece* piece_of(const Window& window, int tensor);
/// Whether a script has the window's tables with only the rows that are named, under new numbers.
bool packs_tables(const Window& window, Likeness likeness);
Shape operand_shape(const Window& window, int tensor, Likeness likeness);
/// The bytes of a piece, with the new numbers if it holds row numbers.
std::vector<std::byte> renumbered(const Window& window, const Piece& piece);

/// Throws std::invalid_argument.
Script script_of(const Window& window, Likeness likeness);

}  // namespace test_ops::watch
