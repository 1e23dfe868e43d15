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

}  // namespace

Formulas movement_formulas() {
  return {
      {&ops::cpy, copy_elements}, {&ops::cont, copy_elements},
      {&ops::dup, copy_elements}, {&ops::get_rows, get_rows},
      {&ops::set_rows, set_rows}, {&ops::reshape, [](const Evaluation& /*at*/) {}},
  };
}

}  // namespace test_ops
