#pragma once

#include "ops/cases/parameters.hpp"

namespace test_ops {

/// Along each row: out = softmax(scale * x + slope(head) * mask). A head's sink joins the
/// denominator as one more logit. A row with nothing unmasked gives zeros.
struct SoftMax {
  static constexpr std::string_view name = "SOFT_MAX";
  static constexpr Axes axes = {{{"lane", "i0"}, {"row", "i1"}, {"head", "i2"}, {"batch", "i3"}}};
  enum Input { logits, mask_values, sink_values };

  Type type{};
  /// The shape of the mask.
  Shape ne{10, 5, 4, 3};
  bool mask = false;
  bool sinks = false;
  Type m_prec{};
  /// The logits have this many times the mask's heads and batches; the mask repeats cyclically.
  Pair nr23{1, 1};
  float scale = 1;
  /// Above zero, each head has its own ALiBi slope.
  float max_bias = 0;
  bool inplace = false;

  Fields fields();
  Graph graph() const;
  double work() const;
  void generate(const Sample& sample) const;
  static std::vector<SoftMax> suite(const SuiteRequest& request);

  static SoftMax of(const Node& node);

  int64_t heads() const { return ne[2] * nr23[0]; }
  int64_t head_of(int64_t row) const { return row / ne[1] % heads(); }
  int64_t mask_row(int64_t row) const;
};

}  // namespace test_ops
