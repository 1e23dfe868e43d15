#include "tolerances/models.hpp"

#include <map>

#include "reference/reference.hpp"
#include "tolerances/attention/flash_attn_ext.hpp"
#include "tolerances/formula_limits.hpp"
#include "tolerances/product/mul_mat.hpp"
#include "tolerances/product/mul_mat_id.hpp"

namespace test_ops {
namespace {

struct StatisticalModel {
  Limits (*limits)(const Graph&, const Sample&, const Values& expected, const Contract&);
  /// For a model that finds the true values on its way.
  Expectation (*expect)(const Graph&, const Sample&, const Contract&) = nullptr;
};

const StatisticalModel* model_of(const Operator* op) {
  using G = const Graph&;
  using S = const Sample&;
  using C = const Contract&;
  static const std::map<const Operator*, StatisticalModel> models = {
      {&ops::mul_mat,
       {[](G g, S s, const Values& out, C c) { return error_limits(MulMat::of(g), s, out, c); }}},
      {&ops::mul_mat_id, {[](G /*g*/, S s, const Values& out, C c) {
         return error_limits(MulMatId::routed(s), out, c);
       }}},
      {&ops::flash_attn_ext,
       {[](G g, S s, const Values& out, C c) {
          return error_limits(FlashAttnExt::of(g.nodes[0]), s, out, c);
        },
        [](G g, S s, C c) { return expect(FlashAttnExt::of(g.nodes[0]), s, c); }}}};
  const auto found = models.find(op);
  return found == models.end() ? nullptr : &found->second;
}

/// Null if the limits come from the formulas.
const StatisticalModel* model_of(const Graph& graph) {
  return graph.sole_node() == nullptr ? nullptr : model_of(graph.sole_node()->op);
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

bool has_own_limits_alone(const Operator& op) {
  return model_of(&op) != nullptr || &op == &ops::soft_max;
}

Limits contract_limits(const Case& subject, const Sample& sample, const Values& expected,
                       const Contract& contract) {
  const Graph graph = graph_of(subject);
  const StatisticalModel* model = model_of(graph);
  if (model == nullptr)
    return formula_limits(graph, sample, expected, for_all_nodes(graph, contract));
  return model->limits(graph, sample, expected, with_stored_output(contract, sample));
}

Expectation expect(const Case& subject, const Sample& sample, const Contract& contract) {
  const Graph graph = graph_of(subject);
  const StatisticalModel* model = model_of(graph);
  if (model == nullptr) return expect_by_formulas(graph, sample, for_all_nodes(graph, contract));
  const Contract stored = with_stored_output(contract, sample);
  if (model->expect != nullptr) return model->expect(graph, sample, stored);
  Values outputs = reference_output(subject, sample, ReferenceMode::f32);
  Limits limits = model->limits(graph, sample, outputs, stored);
  return {std::move(outputs), std::move(limits)};
}

}  // namespace test_ops
