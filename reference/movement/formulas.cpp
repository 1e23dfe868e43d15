#include "reference/families.hpp"

namespace test_ops {
namespace {

/// The elements keep their order, whatever the two shapes.
void copy_elements(const Evaluation& at) {
  const Operand& source = at.inputs[0];
  if (source.type() == at.output.type && source.type().quantized()) {
    for (int64_t row = 0; row < source.rows(); ++row) at.copy(row, 0, source, row);
    return;
  }
  const bool rounds = source.type().integer() && !at.output.type.integer();
  BoundedRow in;
  BoundedRow out;
  for (int64_t row = 0, written = 0; row < source.rows(); ++row) {
    source.read_exactly(row, in);
    for (const Bounded& value : in) {
      out.push_back(rounds ? f32_format.nearest(value.value) : value);
      if (std::ssize(out) < at.output.shape[0]) continue;
      at.write(written++, out);
      out.clear();
    }
  }
}

void get_rows(const Evaluation& at) {
  const Operand& table = at.inputs[0];
  BoundedRow numbers;
  BoundedRow values;
  for (int64_t batch = 0, row = 0; batch < at.inputs[1].rows(); ++batch) {
    at.inputs[1].read_exactly(batch, numbers);
    for (const Bounded& number : numbers) {
      table.read_exactly(batch * table.shape()[1] + static_cast<int64_t>(number.value), values);
      at.write(row++, values);
    }
  }
}

void set_rows(const Evaluation& at) {
  const Shape& cache = at.output.shape;
  const Shape& lists = at.inputs[1].shape();
  BoundedRow numbers;
  BoundedRow values;
  for (int64_t row = 0; row < at.output.rows(); ++row) at.copy(row, 0, at.inputs[2], row);
  for (int64_t batch = 0, row = 0; batch < cache[2] * cache[3]; ++batch) {
    at.inputs[1].read_exactly(batch / cache[2] % lists[2] * lists[1] + batch % lists[1], numbers);
    for (const Bounded& number : numbers) {
      at.inputs[0].read_exactly(row++, values);
      at.write(batch * cache[1] + static_cast<int64_t>(number.value), values);
    }
  }
}

/// The whole numbers of a row that are from 0 to below `bound`; none for an absent operand.
std::vector<int64_t> numbers_below(const Operand& numbers, int64_t row, int64_t bound) {
  Values all;
  if (numbers.present()) numbers.read_values(row, all);
  std::erase_if(all,
                [&](double number) { return number < 0 || number >= static_cast<double>(bound); });
  return {all.begin(), all.end()};
}

void keep_picked_cells(const Evaluation& at) {
  enum : size_t { mask, picks, scores, blocks, extra };
  const Layout& masks = at.inputs[mask].tensor();
  const int64_t cells = masks.shape[0];
  BoundedRow kept;
  Values own_scores;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    const Shape i = at.output.coordinates_of(row);
    at.inputs[mask].read_exactly(
        masks.row_at(i[1] % masks.shape[1], i[2] % masks.shape[2], i[3] % masks.shape[3]), kept);
    if (at.inputs[scores].present()) at.inputs[scores].read_values(row, own_scores);
    BoundedRow out(cells, {-INFINITY, at.rounding});
    for (const int64_t cell : numbers_below(at.inputs[extra], row, cells)) out[cell] = kept[cell];
    for (const int64_t pick : numbers_below(at.inputs[picks], row, at.node.bound(picks))) {
      if (!own_scores.empty() && own_scores[pick] == -INFINITY) continue;
      if (!at.inputs[blocks].present() && pick < cells) out[pick] = kept[pick];
      for (const int64_t cell : numbers_below(at.inputs[blocks], pick, cells))
        out[cell] = kept[cell];
    }
    at.write(row, out);
  }
}

}  // namespace

Formulas movement_formulas() {
  return {
      {&ops::cpy, copy_elements},
      {&ops::cont, copy_elements},
      {&ops::dup, copy_elements},
      {&ops::get_rows, get_rows},
      {&ops::set_rows, set_rows},
      {&ops::top_k_mask, keep_picked_cells},
      {&ops::reshape, [](const Evaluation& /*at*/) {}},
  };
}

}  // namespace test_ops
