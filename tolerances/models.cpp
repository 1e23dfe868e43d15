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

using ErrorModel = Limits (*)(const Case&, const Sample&, const Values&, const Contract&);

template <Parameters P>
Limits model_of(const Case& subject, const Sample& sample, const Values& expected,
                const Contract& contract) {
  return error_limits(*subject.get<P>(), sample, expected, contract);
}

/// No contract lets a position or a count round.
Limits no_error(const Case& /*subject*/, const Sample& /*sample*/, const Values& expected,
                const Contract& /*contract*/) {
  return {.element = Values(expected.size())};
}

const std::map<std::string_view, ErrorModel>& own_models() {
  static const std::map<std::string_view, ErrorModel> models = {
      {MulMat::name, model_of<MulMat>},
      {MulMatId::name, model_of<MulMatId>},
      {MulMatVecFusion::name, model_of<MulMatVecFusion>},
      {FlashAttnExt::name, model_of<FlashAttnExt>},
      {SoftMax::name, model_of<SoftMax>},
      {"ARGMAX", no_error},
      {"COUNT_EQUAL", no_error}};
  return models;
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
  return own_models().contains(op_name(subject)) && !subject.gradient;
}

Limits contract_limits(const Case& subject, const Sample& sample, const Values& expected,
                       const Contract& contract) {
  if (!has_own_model(subject)) return formula_limits(subject, sample, expected, contract);
  return own_models().at(op_name(subject))(subject, sample, expected,
                                           with_stored_output(contract, sample));
}

Expectation expect(const Case& subject, const Sample& sample, const Contract& contract) {
  if (!has_own_model(subject)) return expect_by_formulas(subject, sample, contract);
  if (const auto* attention = subject.get<FlashAttnExt>())
    return expect(*attention, sample, with_stored_output(contract, sample));
  Values outputs = reference_output(subject, sample, ReferenceMode::f32);
  Limits limits = contract_limits(subject, sample, outputs, contract);
  return {std::move(outputs), std::move(limits)};
}

void expect_each_row(const Case& subject, const Sample& sample, const Contract& contract,
                     const ExpectationSink& sink) {
  if (const auto* soft_max = subject.get<SoftMax>())
    return expect_each_row(*soft_max, sample, with_stored_output(contract, sample), sink);
  expect_rows_by_formulas(subject, sample, contract, sink);
}

}  // namespace test_ops
