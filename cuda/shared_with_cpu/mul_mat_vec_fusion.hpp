#pragma once

#include <cmath>

#include "cuda/shared_with_cpu/mul_mat_id.hpp"

namespace test_ops::kernels {

/// Under ggml's numbers.
enum class GateFunction { reglu, geglu, swiglu, swiglu_oai, geglu_erf, geglu_quick };

struct Gating {
  GateFunction function = GateFunction::swiglu;
  // Of swiglu_oai.
  float alpha = 1;
  float limit = 1;
};

TEST_OPS_SHARED float apply_gate(const Gating& gating, float gate, float up) {
  switch (gating.function) {
    case GateFunction::reglu:
      return fmaxf(gate, 0) * up;
    case GateFunction::geglu:
      return gate / 2 * (1 + tanhf(0.7978846F * gate * (1 + 0.044715F * gate * gate))) * up;
    case GateFunction::swiglu:
      return gate / (1 + expf(-gate)) * up;
    case GateFunction::swiglu_oai:
      gate = fminf(gate, gating.limit);
      return gate / (1 + expf(-gating.alpha * gate)) *
             (fminf(fmaxf(up, -gating.limit), gating.limit) + 1);
    case GateFunction::geglu_erf:
      return gate / 2 * (1 + erff(0.70710678F * gate)) * up;
    default:
      return gate / (1 + expf(-1.702F * gate)) * up;
  }
}

/// What a branch does to its product. Either may be null.
struct BranchTerms {
  /// One, or with ids one for each expert.
  const float* scales = nullptr;
  /// A row for each expert.
  const float* biases = nullptr;
};

struct FusionCall {
  MulMatIdCall up;
  /// No data if there is no gate.
  Operand gate_weights;
  BranchTerms up_terms;
  BranchTerms gate_terms;
  Gating gating;
  /// With ids, a factor for each column; otherwise a bias like the branches'.
  const float* last = nullptr;

  TEST_OPS_SHARED bool gated() const { return gate_weights.data != nullptr; }

  TEST_OPS_SHARED float branch(const BranchTerms& terms, int64_t index, float product) const {
    const int64_t expert = up.expert_of(index / up.m);
    if (terms.scales != nullptr) product *= terms.scales[up.ids == nullptr ? 0 : expert];
    return terms.biases == nullptr ? product : product + terms.biases[expert * up.m + index % up.m];
  }

  TEST_OPS_SHARED float finish(int64_t index, float value) const {
    return up.ids == nullptr ? branch({nullptr, last}, index, value) : value * last[index / up.m];
  }

  TEST_OPS_SHARED float output(int64_t index, float gate_product, float up_product) const {
    const float value = branch(up_terms, index, up_product);
    return finish(index, gated()
                             ? apply_gate(gating, branch(gate_terms, index, gate_product), value)
                             : value);
  }
};

}  // namespace test_ops::kernels
