#include "backends/cpu/kernels.hpp"

namespace test_ops::kernels {

void fuse(const FusionCall& call, FusedOutput output) {
  std::vector<float> gates(call.up.m * call.up.columns());
  if (call.gated()) {
    MulMatIdCall gate = call.up;
    gate.weights = call.gate_weights;
    gate.out = gates.data();
    compute(gate);
  }
  compute(call.up);
  for (int64_t i = 0; i < std::ssize(gates); ++i)
    call.up.out[i] = output(call, i, gates[i], call.up.out[i]);
}

void compute(const FusionCall& call) {
  fuse(call, [](const FusionCall& c, int64_t index, float gate, float up) {
    return c.output(index, gate, up);
  });
}

}  // namespace test_ops::kernels
