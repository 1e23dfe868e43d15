#include "tolerances/models.hpp"

#include <map>

#include "reference/reference.hpp"
#include "tolerances/attention/flash_attn_ext.hpp"
#include "tolerances/formula_limits.hpp"
#include "tolerances/product/mul_mat.hpp"
#include "tolerances/product/mul_mat_id.hpp"
#include "tolerances/product/mul_mat_vec_fusion.hpp"
#include "tolerances/reduction/soft_max.hpp"

namespace test_ops {
namespace {

/// An op's own error model. Only `limits` is needed; the others save work.
struct OwnModel {
  Limits (*limits)(const Case&, const Sample&, const Values&, const Contract&);
  Expectation (*expect)(const Case&, const Sample&, const Contract&) = nullptr;
  void (*expect_each_row)(const Case&, const Sample&, const Contract&,
                          const ExpectationSink&) = nullptr;
};

template <Parameters P>
Limits limits_of(const Case& subject, const Sample& sample, const Values& expected,
                 const Contract& contract) {
  return error_limits(*subject.get<P>(), sample, expected, contract);
}

template <Parameters P>
Expectation expectation_of(const Case& subject, const Sample& sample, const Contract& contract) {
  return expect(*subject.get<P>(), sample, contract);
}

template <Parameters P>
void each_row_of(const Case& subject, const Sample& sample, const Contract& contract,
                 const ExpectationSink& sink) {
  expect_each_row(*subject.get<P>(), sample, contract, sink);
}

/// No contract lets a position or a count round.
Limits no_error(const Case& /*subject*/, const Sample& /*sample*/, const Values& expected,
                const Contract& /*contract*/) {
  return {.element = Values(expected.size())};
}

/// Null if the limits come from the formulas.
const OwnModel* own_model(const Case& subject) {
  static const std::map<std::string_view, OwnModel> models = {
      {MulMat::name, {limits_of<MulMat>}},
      {MulMatId::name, {limits_of<MulMatId>}},
      {MulMatVecFusion::name, {limits_of<MulMatVecFusion>}},
      {FlashAttnExt::name, {limits_of<FlashAttnExt>, expectation_of<FlashAttnExt>}},
      {SoftMax::name, {.limits = limits_of<SoftMax>, .expect_each_row = each_row_of<SoftMax>}},
      {"ARGMAX", {no_error}},
      {"COUNT_EQUAL", {no_error}}};
  const auto found = models.find(op_name(subject));
  return found == models.end() || subject.gradient ? nullptr : &found->second;
}

/// An output of 16 bits rounds, whatever the contract.
Contract with_stored_output(Contract contract, const Sample& sample) {
  const FloatFormat stored = StoredValue(sample.operands.output().type).format();
  if (stored != f32_format) {
    contract.output = {std::min(stored.significand_bits, contract.output.significand_bits),
                       std::max(stored.smallest_normal, contract.output.smallest_normal)};
  }
  return contract;
}

}  // namespace

bool has_own_model(const Case& subject) {
  return own_model(subject) != nullptr;
}

Limits contract_limits(const Case& subject, const Sample& sample, const Values& expected,
                       const Contract& contract) {
  const OwnModel* model = own_model(subject);
  if (model == nullptr) return formula_limits(subject, sample, expected, contract);
  return model->limits(subject, sample, expected, with_stored_output(contract, sample));
}

Expectation expect(const Case& subject, const Sample& sample, const Contract& contract) {
  const OwnModel* model = own_model(subject);
  if (model == nullptr) return expect_by_formulas(subject, sample, contract);
  if (model->expect != nullptr)
    return model->expect(subject, sample, with_stored_output(contract, sample));
  Values outputs = reference_output(subject, sample, ReferenceMode::f32);
  Limits limits = contract_limits(subject, sample, outputs, contract);
  return {std::move(outputs), std::move(limits)};
}

void expect_each_row(const Case& subject, const Sample& sample, const Contract& contract,
                     const ExpectationSink& sink) {
  const OwnModel* model = own_model(subject);
  if (model == nullptr) return expect_rows_by_formulas(subject, sample, contract, sink);
  if (model->expect_each_row == nullptr)
    throw std::logic_error("the model of this op cannot judge one row at a time");
  model->expect_each_row(subject, sample, with_stored_output(contract, sample), sink);
}

}  // namespace test_ops
