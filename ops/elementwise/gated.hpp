#pragma once

#include "ops/elementwise/elementwise.hpp"

namespace test_ops {

/// A gated linear unit: activation(gate) * up. The two are the halves of each row, or two tensors.
struct Gated {
  static constexpr Axes axes = row_axes;
  static constexpr std::array<std::string_view, 7> names = {
      "REGLU", "GEGLU", "SWIGLU", "SWIGLU_OAI", "GEGLU_ERF", "GEGLU_QUICK", "SWIGLU_CLAMP"};

  std::string_view name;
  Type type{};
  Shape ne_a{128, 2, 2, 2};
  int64_t v = dense_rows;
  /// The gate is the second half.
  bool swapped = false;
  bool split = false;
  // Of the clamped SwiGLUs, which always have two tensors.
  float alpha = 1.702F;
  float limit = 7;

  Fields fields();
  Graph graph() const;
  double work() const { return elementwise_work(ne_a); }
  void generate(const Sample& sample) const;
  std::vector<Gated> suite(const SuiteRequest& request) const;

  bool has_alpha() const { return name == ops::swiglu_oai.name; }
  bool clamped() const { return has_alpha() || name == ops::swiglu_clamp.name; }
  bool has_two_tensors() const { return split || clamped(); }
};

}  // namespace test_ops
