// Windows of an image, and biases by relative position.
#include "ops/movement/movement.hpp"
#include "reference/families.hpp"

namespace test_ops {
namespace {

void cut_into_windows(const Evaluation& at) {
  const Operand& image = at.inputs[0];
  const int64_t side = at.node.integer("w");
  const int64_t across = windows_across(image.shape()[1], side);
  const BoundedRow zeros(at.output.shape[0], 0);
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    const Shape point = at.output.coordinates_of(row);
    const int64_t x = point[3] % across * side + point[1];
    const int64_t y = point[3] / across * side + point[2];
    if (x < image.shape()[1] && y < image.shape()[2]) {
      at.copy(row, 0, image, image.tensor().row_at(x, y, 0));
    } else {
      at.write(row, zeros);
    }
  }
}

void join_windows(const Evaluation& at) {
  const Operand& windows = at.inputs[0];
  const int64_t side = at.node.integer("w");
  const int64_t across = windows_across(at.output.shape[1], side);
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    const int64_t x = at.output.coordinates_of(row)[1];
    const int64_t y = at.output.coordinates_of(row)[2];
    at.copy(row, 0, windows,
            windows.tensor().row_at(x % side, y % side, y / side * across + x / side));
  }
}

void look_up_distances(const Evaluation& at) {
  const int64_t side = at.output.shape[1];
  for (int64_t query = 0; query < side; ++query) {
    for (int64_t key = 0; key < side; ++key)
      at.copy(query * side + key, 0, at.inputs[0], query - key + side - 1);
  }
}

void add_position_bias(const Evaluation& at) {
  const int64_t side = at.inputs[1].shape()[0];
  BoundedRow scores;
  BoundedRow by_column;
  BoundedRow by_row;
  for (int64_t query = 0; query < at.output.rows(); ++query) {
    at.inputs[0].read(query, scores);
    at.inputs[1].read(query, by_column);
    at.inputs[2].read(query, by_row);
    for (int64_t key = 0; key < side * side; ++key) {
      const Bounded& column = by_column[key % side];
      const Bounded& row = by_row[key / side];
      scores[key] = either(either(scores[key] + column + row, scores[key] + row + column),
                           scores[key] + (column + row));
    }
    at.write(query, scores);
  }
}

}  // namespace

Formulas patch_formulas() {
  return {
      {&ops::win_part, cut_into_windows},
      {&ops::win_unpart, join_windows},
      {&ops::get_rel_pos, look_up_distances},
      {&ops::add_rel_pos, add_position_bias},
  };
}

}  // namespace test_ops
