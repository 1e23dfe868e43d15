#include <algorithm>
#include <cmath>

#include "backends/faulty/fault.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {

void add_mul_mat_vec_fusion_faults(std::vector<Fault>& faults) {
  using Fused = kernels::FusionCall;
  using kernels::GateFunction;
  FaultList<Fused> list(faults);
  const auto fusing = [](kernels::FusedOutput output) {
    return [output](const Fused& c) { kernels::fuse(c, output); };
  };
  list.add(
      "gate-takes-up-bias", "formula", "with experts, the gate gets the other branch's bias",
      [](const Fused& c) { return c.up.ids != nullptr && c.gate_terms.biases != nullptr; },
      [](Fused c) {
        c.gate_terms.biases = c.up_terms.biases;
        kernels::compute(c);
      });
  list.add(
      "bias-before-scale", "formula", "a branch's scale multiplies its bias too",
      [](const Fused& c) { return c.up_terms.scales != nullptr && c.up_terms.biases != nullptr; },
      fusing([](const Fused& c, int64_t i, float gate, float up) {
        Fused scale_only = c;
        scale_only.up_terms.biases = nullptr;
        return scale_only.output(i, gate, c.branch({nullptr, c.up_terms.biases}, i, up));
      }));
  list.add(
      "unclamped-gate", "formula", "the clamped SwiGLU lets its gate pass the limit",
      [](const Fused& c) { return c.gated() && c.gating.function == GateFunction::swiglu_oai; },
      fusing([](const Fused& c, int64_t i, float gate, float up) {
        const float x = c.branch(c.gate_terms, i, gate);
        const float y = std::clamp(c.branch(c.up_terms, i, up), -c.gating.limit, c.gating.limit);
        return c.finish(i, x / (1 + std::exp(-c.gating.alpha * x)) * (y + 1));
      }));
  list.add(
      "sigmoid-overflow", "soft-max range", "takes the sigmoid as exp(x) / (1 + exp(x))",
      {"non-finite"},
      [](const Fused& c) {
        return c.gated() && c.gating.function == GateFunction::swiglu &&
               is_quantized(c.up.weights.format);
      },
      fusing([](const Fused& c, int64_t i, float gate, float up) {
        const float x = c.branch(c.gate_terms, i, gate);
        return c.finish(i, std::exp(x) / (1 + std::exp(x)) * x * c.branch(c.up_terms, i, up));
      }));
  list.add(
      "f16-gate", "lost precision", "rounds the gate's product to f16",
      [](const Fused& c) { return c.gated(); },
      fusing([](const Fused& c, int64_t i, float gate, float up) {
        return c.output(i, from_f16(to_f16(gate)), up);
      }));
  list.add(
      "gate-of-last-row", "tile tail",
      "rows go in pairs, and an odd one reads its neighbour's gate bias",
      [](const Fused& c) {
        return c.gate_terms.biases != nullptr && c.up.m > 1 && c.up.m % 2 == 1;
      },
      fusing([](const Fused& c, int64_t i, float gate, float up) {
        Fused shifted = c;
        if (i % c.up.m == c.up.m - 1) shifted.gate_terms.biases = c.gate_terms.biases - 1;
        return shifted.output(i, gate, up);
      }));
}

}  // namespace test_ops
