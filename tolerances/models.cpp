#include "tolerances/models.hpp"

#include <map>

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

}  // namespace

Limits contract_limits(const Case& subject, const Sample& sample, const Values& expected,
                       const Contract& contract) {
  static const std::map<std::string_view, ErrorModel> models = {
      {MulMat::name, model_of<MulMat>},
      {MulMatId::name, model_of<MulMatId>},
      {MulMatVecFusion::name, model_of<MulMatVecFusion>},
      {FlashAttnExt::name, model_of<FlashAttnExt>},
      {SoftMax::name, model_of<SoftMax>},
      {"ARGMAX", no_error},
      {"COUNT_EQUAL", no_error}};
  const auto own = models.find(op_name(subject));
  return own == models.end() || subject.gradient
             ? formula_limits(subject, sample, expected, contract)
             : own->second(subject, sample, expected, contract);
}

}  // namespace test_ops
