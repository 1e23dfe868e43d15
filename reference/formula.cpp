#include "reference/formula.hpp"

#include "reference/elementwise/formulas.hpp"
#include "reference/movement/formulas.hpp"
#include "reference/reduction/norms.hpp"
#include "reference/values.hpp"

namespace test_ops {

void Operand::read_exactly(int64_t row, BoundedRow& values) const {
  const int64_t length = shape()[0];
  if (computed_ != nullptr)
    return values.assign(computed_->begin() + row * length,
                         computed_->begin() + (row + 1) * length);
  stored_.resize(length);
  read_values(*codecs_, tensor_, row, stored_);
  values.resize(length);
  for (int64_t i = 0; i < length; ++i) values[i] = {stored_[i], rounding_};
}

void Operand::read(int64_t row, BoundedRow& values) const {
  read_exactly(row, values);
  if (computed_ != nullptr || rounding_ == nullptr) return;
  for (Bounded& value : values) value = rounded(value);
}

const Formula& formula_of(std::string_view op) {
  static const Formulas formulas = [] {
    Formulas all = elementwise_formulas();
    all.merge(norm_formulas());
    all.merge(movement_formulas());
    return all;
  }();
  return formulas.at(op);
}

}  // namespace test_ops
