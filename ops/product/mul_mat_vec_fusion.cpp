#include "ops/product/mul_mat_vec_fusion.hpp"

#include "ops/product/mul_mat_id.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

MulMatId expert_product(const MulMatVecFusion& op) {
  return {op.type, Type{}, op.n_mats, op.n_used, op.b, op.n, op.m, op.k};
}

/// In the order of Glu.
constexpr std::array<Choice, 7> gate_functions = {{{"REGLU", 0},
                                                   {"GEGLU", 1},
                                                   {"SWIGLU", 2},
                                                   {"SWIGLU_OAI", 3},
                                                   {"GEGLU_ERF", 4},
                                                   {"GEGLU_QUICK", 5},
                                                   {"SWIGLU_CLAMP", 6}}};

/// A number for each column: the scale of its expert.
View add_expert_scales(Graph& graph, const MulMatVecFusion& op, View scales,
                       const std::string& label) {
  graph.storages[scales.storage].constant = true;
  scales = graph.reshape(scales, {1, op.n_mats, 1, 1});
  scales = graph.apply(label + " scales of tokens", ops::repeat, {scales},
                       {{"nr", Shape{1, 1, op.m, 1}}});
  return graph.apply(label + " scales of columns", ops::get_rows,
                     {scales, graph.inputs[MulMatVecFusion::ids]});
}

View add_branch(Graph& graph, const MulMatVecFusion& op, MulMatVecFusion::Branch branch) {
  using enum MulMatVecFusion::Input;
  const std::string label = branch == MulMatVecFusion::up ? "up" : "gate";
  const auto own = [&](MulMatVecFusion::Input of_up) {
    return graph.inputs[MulMatVecFusion::input_of(branch, of_up)];
  };
  const auto x = graph.inputs[activations];
  const auto routing = graph.inputs[ids];
  View value = op.use_id ? graph.apply(label + " product", ops::mul_mat_id,
                                       {own(up_weights), x, routing}, {{"skip", op.skip}})
                         : graph.apply(label + " product", ops::mul_mat, {own(up_weights), x});
  if (const auto scale = own(up_scale))
    value = graph.apply(label + " scaled", ops::mul,
                        {value, op.use_id ? add_expert_scales(graph, op, *scale, label) : *scale});
  if (!op.with_bias) return value;
  return op.use_id ? graph.apply(label + " biased", ops::add_id, {value, own(up_bias), routing},
                                 {{"skip", op.skip}})
                   : graph.apply(label + " biased", ops::add, {value, own(up_bias)});
}

/// The nodes are the ones that llama.cpp builds, since backends look for just those.
void add_fusion_nodes(Graph& graph, const MulMatVecFusion& op) {
  View value = add_branch(graph, op, MulMatVecFusion::up);
  if (op.with_gate) {
    const View gate = add_branch(graph, op, MulMatVecFusion::gate);
    const Operator& gating = operator_named(op.gate_op());
    MulMatVecFusion keys = op;
    value = graph.apply("gated", gating, {gate, value}, settings_for(gating, keys.fields()));
  }
  graph.outputs = {graph.apply("out", op.use_id ? ops::mul : ops::add,
                               {value, graph.inputs[MulMatVecFusion::last]})};
}

}  // namespace

Fields MulMatVecFusion::fields() {
  return {{"type", &type, Shown::always},
          on_request_if(glu() == Glu::swiglu_clamp, choice_field("glu_op", glu_op, gate_functions)),
          {"m", &m, Shown::always, true},
          {"n", &n, Shown::always},
          {"k", &k, Shown::always},
          {"use_id", &use_id},
          {"n_mats", &n_mats},
          {"n_used", &n_used},
          {"b", &b},
          {"with_bias", &with_bias},
          {"with_gate", &with_gate},
          {"with_lane_scale", &with_lane_scale},
          {"batch_dims", batch_dims},
          {"alpha", &alpha, Shown::never},
          {"limit", &limit, Shown::never},
          later_key("skip", &skip)};
}

std::string_view MulMatVecFusion::gate_op() const {
  return gate_functions.at(glu_op).name;
}

Graph MulMatVecFusion::graph() const {
  require_positive("m", {&m, 1});
  require_positive("n", {&n, 1});
  require_positive("batch_dims", batch_dims);
  require(glu_op >= 0 && glu_op < 256, "glu_op must be from 0 to 255");
  require(alpha >= 1 && alpha <= 4 && limit >= 1 && limit <= 1e4F,
          "alpha must be from 1 to 4, and limit from 1 to 1e4");
  check_routing(n_mats, n_used);
  require(!skip || (use_id && !with_lane_scale), "skip=1 needs use_id=1 and with_lane_scale=0");
  const Graph branch = use_id ? expert_product(*this).graph() : product().graph();
  const Shape matrices = branch.storages[0].layout.shape;
  const Shape out = branch.outputs[0].layout.shape;
  const Shape bias = use_id ? Shape{n, n_mats, 1, 1} : Shape{n, 1, out[2], out[3]};
  Graph result;
  result.rounds_only_products = true;
  result.inputs.resize(last + 1);
  const auto add = [&](size_t input, const std::string& label, const Shape& shape) {
    result.inputs[input] = result.add_storage(label, input <= gate_weights ? type : Type{}, shape);
  };
  for (const Branch one : branches()) {
    const std::string label = one == up ? "up" : "gate";
    add(input_of(one, up_weights), label, matrices);
    if (with_lane_scale)
      add(input_of(one, up_scale), label + " scale", {use_id ? n_mats : 1, 1, 1, 1});
    if (with_bias) add(input_of(one, up_bias), label + " bias", bias);
  }
  add(activations, "x", branch.storages[1].layout.shape);
  if (use_id) result.inputs[ids] = add_routing(result, n_mats, n_used, m);
  add(last, "last", use_id ? Shape{1, n_used, m, 1} : bias);
  if (missing_variant().empty()) {
    add_fusion_nodes(result, *this);
  } else {
    result.outputs = {result.add_storage("out", Type{}, out)};
  }
  return result;
}

std::string MulMatVecFusion::missing_variant() const {
  return glu_op <= static_cast<int64_t>(Glu::swiglu_clamp) ? "" : fmt::format("glu_op={}", glu_op);
}

double MulMatVecFusion::work() const {
  return 3 * (use_id ? expert_product(*this).work() : product().work());
}

int64_t MulMatVecFusion::unread_bytes() const {
  return use_id ? std::ssize(branches()) * expert_product(*this).unread_bytes() : 0;
}

double MulMatVecFusion::flops() const {
  return (with_gate ? 2 : 1) * (use_id ? expert_product(*this).flops() : product().flops());
}

}  // namespace test_ops
