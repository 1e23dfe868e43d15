#include "backends/kernel_call.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/product/mul_mat_id.hpp"
#include "ops/product/mul_mat_vec_fusion.hpp"
#include "ops/reduction/rms_norm.hpp"
#include "ops/reduction/soft_max.hpp"
#include "ops/rope/rope.hpp"
#include "ops/selection/argmax.hpp"
#include "ops/selection/count_equal.hpp"

namespace test_ops {
namespace {

/// In the order of kernels::Format.
constexpr std::array<std::string_view, 21> format_names = {
    "f32",  "f16",  "bf16",   "q4_0",   "q4_1",  "q5_0",  "q5_1",  "q8_0",  "q2_K", "q3_K", "q4_K",
    "q5_K", "q6_K", "iq4_nl", "iq4_xs", "mxfp4", "nvfp4", "tq1_0", "tq2_0", "q1_0", "q2_0"};

kernels::Format format_of(const Type& type) {
  return static_cast<kernels::Format>(std::ranges::find(format_names, type.name) -
                                      format_names.begin());
}

template <typename Value>
Value* data_of(const Tensor& tensor) {
  return reinterpret_cast<Value*>(tensor.data);
}

template <typename Byte = const uint8_t>
kernels::Strided<Byte> operand_of(const Tensor& tensor) {
  const Shape& strides = tensor.strides;
  return {format_of(tensor.type),
          data_of<Byte>(tensor),
          strides[0],
          strides[1],
          strides[2],
          strides[3]};
}

kernels::RowGrid grid_of(const Tensor& tensor) {
  return {tensor.shape[1], tensor.shape[2], tensor.shape[3]};
}

KernelCall call_of(const MulMat& op, const Operands& operands) {
  const Tensor& weights = operands.inputs[MulMat::weights];
  return kernels::MulMatCall{
      .weights = operand_of(weights),
      .activations = operand_of(operands.inputs[MulMat::activations]),
      .out = data_of<float>(operands.output()),
      .m = op.m,
      .n = op.n,
      .k = op.k,
      .batches = op.bs[0] * op.nr[0],
      .outer_batches = op.bs[1] * op.nr[1],
      .sharing = op.nr[0],
      .outer_sharing = op.nr[1],
      .weight_row_bytes = Layout{op.type_a, {op.k, 1, 1, 1}, weights.strides}.extent(),
      .repeats = static_cast<int>(op.o),
      .f32_only = op.prec == Precision::f32};
}

KernelCall call_of(const SoftMax& op, const Operands& operands) {
  return kernels::SoftMaxCall{.logits = data_of<float>(operands.inputs[SoftMax::logits]),
                              .mask = data_of<uint8_t>(operands.inputs[SoftMax::mask_values]),
                              .sinks = data_of<float>(operands.inputs[SoftMax::sink_values]),
                              .out = data_of<float>(operands.output()),
                              .mask_format = format_of(op.m_prec),
                              .lanes = op.ne[0],
                              .rows = op.ne[1],
                              .heads = op.heads(),
                              .batches = op.ne[3] * op.nr23[1],
                              .mask_heads = op.ne[2],
                              .mask_batches = op.ne[3],
                              .scale = op.scale,
                              .max_bias = op.max_bias};
}

KernelCall call_of(const CountEqual& op, const Operands& operands) {
  const Tensor& left = operands.inputs[CountEqual::left];
  return kernels::CountEqualCall{.left = left.data,
                                 .right = operands.inputs[CountEqual::right].data,
                                 .out = data_of<int64_t>(operands.output()),
                                 .count = op.compares_argmax() ? op.ne[1] : left.elements(),
                                 .lanes = op.compares_argmax() ? op.ne[0] : 0};
}

KernelCall call_of(const RmsNorm& op, const Operands& operands) {
  return kernels::RmsNormCall{.values = operand_of(operands.inputs[RmsNorm::values]),
                              .out = operand_of<uint8_t>(operands.output()),
                              .grid = grid_of(operands.output()),
                              .lanes = operands.output().shape[0],
                              .eps = op.eps};
}

KernelCall call_of(const Argmax& op, const Operands& operands) {
  return kernels::ArgmaxCall{data_of<float>(operands.inputs[Argmax::values]),
                             data_of<int32_t>(operands.output()), op.ne[0], op.ne[1]};
}

kernels::MulMatIdCall routed_call(const Tensor& weights, const Tensor& activations,
                                  const Tensor& ids, const Tensor& out) {
  kernels::MulMatIdCall call{.weights = operand_of(weights),
                             .activations = operand_of(activations),
                             .ids = data_of<int32_t>(ids),
                             .ids_per_token = ids.strides[1] / 4,
                             .out = data_of<float>(out),
                             .m = weights.shape[1],
                             .k = weights.shape[0],
                             .experts = weights.shape[2] * weights.shape[3],
                             .slots = out.shape[1],
                             .tokens = out.shape[2] * out.shape[3]};
  if (activations.shape[1] == 1) call.activations.row = 0;
  return call;
}

KernelCall call_of(const MulMatId& /*op*/, const Operands& operands) {
  const std::vector<Tensor>& inputs = operands.inputs;
  return routed_call(inputs[MulMatId::weights], inputs[MulMatId::activations],
                     inputs[MulMatId::ids], operands.output());
}

KernelCall call_of(const MulMatVecFusion& op, const Operands& operands) {
  using enum MulMatVecFusion::Input;
  const std::vector<Tensor>& inputs = operands.inputs;
  return kernels::FusionCall{
      .up = routed_call(inputs[up_weights], inputs[activations], inputs[ids], operands.output()),
      .gate_weights = operand_of(inputs[gate_weights]),
      .up_terms = {data_of<float>(inputs[up_scale]), data_of<float>(inputs[up_bias])},
      .gate_terms = {data_of<float>(inputs[gate_scale]), data_of<float>(inputs[gate_bias])},
      .gating = {static_cast<kernels::GateFunction>(op.glu_op), op.alpha, op.limit},
      .last = data_of<float>(inputs[last])};
}

KernelCall call_of(const Rope& op, const Operands& operands) {
  const auto dimensions = static_cast<float>(op.n_dims);
  const auto pair_for = [&](float turns) {
    const float wavelengths =
        static_cast<float>(op.n_ctx_orig) / (2 * std::numbers::pi_v<float> * turns);
    return dimensions / 2 * std::log2(wavelengths) / std::log2(op.freq_base);
  };
  const float ramp_start = std::max(std::floor(pair_for(op.beta_fast)), 0.0F);
  const float ramp_end = std::min(std::ceil(pair_for(op.beta_slow)), dimensions - 1);
  return kernels::RopeCall{
      .values = operand_of(operands.inputs[Rope::values]),
      .out = operand_of<uint8_t>(operands.output()),
      .positions = data_of<int32_t>(operands.inputs[Rope::positions]),
      .factors = data_of<float>(operands.inputs[Rope::frequency_factors]),
      .grid = grid_of(operands.output()),
      .lanes = op.ne_a[0],
      .first_turned = op.n_offs,
      .turned_pairs = op.n_dims / 2,
      .pair_distance = op.mode == Rope::neox ? op.n_dims / 2 : 1,
      .log2_base = std::log2(op.freq_base),
      .frequency_scale = op.fs,
      .magnitude = op.ef == 0 ? op.af : op.af * (1 + 0.1F * std::log(1 / op.fs)),
      .unscaled_share = op.ef,
      .ramp_start = ramp_start,
      .ramp_length = std::max(ramp_end - ramp_start, 0.001F)};
}

KernelCall call_of(const FlashAttnExt& op, const Operands& operands) {
  const std::vector<Tensor>& inputs = operands.inputs;
  return kernels::AttentionCall{.queries = operand_of(inputs[FlashAttnExt::queries]),
                                .keys = operand_of(inputs[FlashAttnExt::keys]),
                                .values = operand_of(inputs[FlashAttnExt::values]),
                                .mask = data_of<uint8_t>(inputs[FlashAttnExt::mask_values]),
                                .sinks = data_of<float>(inputs[FlashAttnExt::sink_values]),
                                .out = data_of<float>(operands.output()),
                                .grid = grid_of(inputs[FlashAttnExt::queries]),
                                .sharing = op.nr23[0],
                                .context = op.kv,
                                .key_size = op.key_size(),
                                .value_size = op.value_size(),
                                .scale = op.scale(),
                                .max_bias = op.max_bias,
                                .softcap = op.logit_softcap};
}

template <Parameters P>
KernelCall call_for(const Case& subject, const Operands& operands) {
  return call_of(*subject.get<P>(), operands);
}

const std::map<std::string_view, KernelCall (*)(const Case&, const Operands&)> kernel_calls = {
    {MulMat::name, call_for<MulMat>},
    {SoftMax::name, call_for<SoftMax>},
    {CountEqual::name, call_for<CountEqual>},
    {RmsNorm::name, call_for<RmsNorm>},
    {Argmax::name, call_for<Argmax>},
    {MulMatVecFusion::name, call_for<MulMatVecFusion>},
    {MulMatId::name, call_for<MulMatId>},
    {Rope::name, call_for<Rope>},
    {FlashAttnExt::name, call_for<FlashAttnExt>}};

/// The kernels lack what plugins must ask for. Gives the first such key that is set, or nothing.
std::string later_setting(Case subject) {
  Case usual(subject.op());
  const Fields defaults = fields_of(usual);
  const Fields own = fields_of(subject);
  for (size_t i = 0; i < own.size(); ++i) {
    if (own[i].on_request && own[i].text() != defaults[i].text())
      return fmt::format("{}={}", own[i].name, own[i].text());
  }
  return {};
}

}  // namespace

KernelCall kernel_call(const Case& subject, const Operands& operands) {
  return kernel_calls.at(op_name(subject))(subject, operands);
}

std::vector<std::string> ops_with_kernels() {
  std::vector<std::string> names;
  for (const auto& [name, call] : kernel_calls) names.emplace_back(name);
  return names;
}

bool has_kernel(const Recipe& op) {
  return kernel_calls.contains(op.name);
}

bool has_kernel(const Case& subject) {
  if (const auto* rope = subject.get<Rope>(); rope != nullptr && rope->has_sections()) return false;
  return has_kernel(subject.op()) && !subject.gradient && later_setting(subject).empty();
}

std::string missing_kernel(const Case& subject) {
  if (!has_kernel(subject.op())) return "no kernel for this op";
  if (const std::string later = later_setting(subject); !later.empty())
    return "no kernel for " + later;
  if (!has_kernel(subject))
    return subject.gradient ? "no kernel for gradients" : "no kernel for M-RoPE";
  if (has_quantized_activations(subject)) return "no kernel for quantized activations";
  const Graph graph = graph_of(subject);
  if (const std::string form = graph.uncommon_type(); !form.empty()) return "no kernel for " + form;
  if (graph.outputs[0].layout.type.name == "bf16")
    return fmt::format("no kernel for {} in bf16", op_name(subject));
  for (const Storage& storage : graph.storages) {
    const Type& type = storage.layout.type;
    if (!type.integer() && std::ranges::count(format_names, type.name) == 0)
      return "no kernel for " + type.name;
  }
  return {};
}

}  // namespace test_ops
