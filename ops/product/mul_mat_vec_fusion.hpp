#pragma once

#include "ops/product/routing.hpp"

namespace test_ops {

/// Under ggml's numbers.
enum class Glu { reglu, geglu, swiglu, swiglu_oai, geglu_erf, geglu_quick, swiglu_clamp };

/// The graph of a feed-forward layer's first half, which backends fuse into one kernel. Each of two
/// branches is scale * (weights x activations) + bias, and out = glu(gate, up) + last; with
/// experts, out = glu(gate, up) * last.
struct MulMatVecFusion {
  static constexpr std::string_view name = "MUL_MAT_VEC_FUSION";
  static constexpr Axes axes = {
      {{"row", "n"}, {"column", "i1"}, {"batch", "i2"}, {"outer batch", "i3"}}};
  enum Input {
    up_weights,
    gate_weights,
    up_scale,
    gate_scale,
    up_bias,
    gate_bias,
    activations,
    ids,
    last
  };
  /// Added to an input of `up`, it gives that of the branch.
  enum Branch { up, gate };

  Type type{};
  int64_t glu_op = static_cast<int64_t>(Glu::swiglu);
  /// As in test-backend-ops, m counts the tokens here, and n the rows.
  int64_t m = 1;
  int64_t n = 32;
  int64_t k = 256;
  bool use_id = false;
  int64_t n_mats = 1;
  int64_t n_used = 1;
  /// A token's experts all take the same activations.
  bool b = false;
  bool with_bias = false;
  bool with_gate = true;
  bool with_lane_scale = false;
  /// Without experts.
  Pair batch_dims{4, 2};
  // Of the clamped SwiGLUs. test-backend-ops prints neither.
  float alpha = 1.702F;
  float limit = 7;
  /// Some ids are -1.
  bool skip = false;

  Fields fields();
  Graph graph() const;
  std::string missing_variant() const;
  double work() const;
  double flops() const;
  int64_t unread_bytes() const;
  void generate(const Sample& sample) const;
  static std::vector<MulMatVecFusion> suite(const SuiteRequest& request);

  Glu glu() const { return static_cast<Glu>(glu_op); }
  std::string_view gate_op() const;
  std::vector<Branch> branches() const {
    return with_gate ? std::vector{up, gate} : std::vector{up};
  }
  /// That of one branch; with experts, of one that every token uses.
  MulMat product() const { return {type, Type{}, n, m, k, use_id ? Pair{1, 1} : batch_dims}; }
  static size_t input_of(Branch branch, Input of_up) { return static_cast<size_t>(of_up) + branch; }
};

}  // namespace test_ops
