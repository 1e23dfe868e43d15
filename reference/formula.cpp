#include "reference/formula.hpp"

#include "reference/families.hpp"
#include "seeds/vectorized.hpp"

namespace test_ops {
namespace {

TEST_OPS_VECTORIZED bool needs_rounding(FloatFormat format, std::span<const double> values) {
  return !format.holds_all(values);
}

}  // namespace

Pair offset_in_storage(const View& view, int64_t row) {
  const Layout& layout = view.layout;
  return {(view.offset + layout.row_offset(row)) / layout.type.block_bytes * layout.type.block_size,
          layout.strides[0] / layout.type.block_bytes};
}

void Operand::read_exactly(int64_t row, BoundedRow& values) const {
  const int64_t length = shape()[0];
  values.resize(length);
  if (computed_ != nullptr) {
    const auto [first, step] = offset_in_storage(view_, row);
    for (int64_t i = 0; i < length; ++i) values[i] = (*computed_)[first + i * step];
    for (int64_t i = 0; rounding_ != nullptr && i < length; ++i) values[i].rounding = rounding_;
    return;
  }
  stored_.resize(length);
  test_ops::read_values(*codecs_, tensor_, row, stored_);
  for (int64_t i = 0; i < length; ++i) values[i] = {stored_[i], rounding_};
}

void Operand::read(int64_t row, BoundedRow& values) const {
  read_exactly(row, values);
  if (computed_ != nullptr || rounding_ == nullptr ||
      !needs_rounding(rounding_->arithmetic, stored_))
    return;
  for (Bounded& value : values) value = rounded(value);
}

void Operand::read_values(int64_t row, Values& values, Values* errors) const {
  values.resize(shape()[0]);
  if (errors != nullptr) errors->clear();
  if (computed_ == nullptr) return test_ops::read_values(*codecs_, tensor_, row, values);
  const auto [first, step] = offset_in_storage(view_, row);
  for (int64_t i = 0; i < shape()[0]; ++i) {
    const Bounded& element = (*computed_)[first + i * step];
    values[i] = element.value;
    if (errors != nullptr) errors->push_back(element.error());
  }
}

BoundedRow Operand::read_all_exactly() const {
  BoundedRow all;
  all.reserve(tensor_.elements());
  BoundedRow values;
  for (int64_t row = 0; row < rows(); ++row) {
    read_exactly(row, values);
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

BoundedRow Operand::read_all() const {
  BoundedRow all = read_all_exactly();
  if (computed_ == nullptr) std::ranges::transform(all, all.begin(), rounded);
  return all;
}

void Evaluation::write_all(const BoundedRow& values) const {
  const int64_t length = output.shape[0];
  BoundedRow part(length);
  for (int64_t row = 0; row < output.rows(); ++row) {
    std::copy_n(values.begin() + row * length, length, part.begin());
    write(row, part);
  }
}

double Evaluation::lowest(int64_t index, double usual) const {
  return !answer.empty() && answer[index] <= -f32_format.largest() ? answer[index] : usual;
}

bool allows_for_storing(const Node& node) {
  return node.op->family == Family::rope && node.output.layout.type.name == "f16";
}

const Formula& formula_of(const Operator& op) {
  static const Formulas formulas = [] {
    Formulas all;
    for (const auto of_family :
         {elementwise_formulas, movement_formulas, rearranging_formulas, patch_formulas,
          norm_formulas, sum_formulas, rope_formulas, ranking_formulas, product_formulas,
          indexer_formulas, convolution_formulas, mixing_formulas, window_formulas,
          resampling_formulas, scan_formulas, triangular_formulas, training_formulas,
          attention_formulas, soft_max_formulas})
      all.merge(of_family());
    return all;
  }();
  return formulas.at(&op);
}

}  // namespace test_ops
