#pragma once

#include "ops/cases/parameters.hpp"
#include "ops/rope/rotation.hpp"

namespace test_ops {

/// Turns pairs of lanes by angles that grow with the token's position, and copies the other lanes.
struct Rope {
  static constexpr std::string_view name = "ROPE";
  static constexpr Axes axes = {{{"lane", "i0"}, {"head", "i1"}, {"token", "i2"}, {"batch", "i3"}}};
  enum Input { values, positions, frequency_factors };
  using enum Rotation::Mode;
  /// The input is all of its storage, a corner of a larger one, or the second half of each row.
  enum Part { dense, corner, second_half };

  Type type{};
  Shape ne_a{10, 5, 3, 1};
  /// The lanes that turn, from n_offs on.
  int64_t n_dims = 10;
  int64_t mode = normal;
  /// Positions are below this.
  int64_t n_ctx = 512;
  /// ggml's freq_scale, ext_factor and attn_factor.
  float fs = 1;
  float ef = 0;
  float af = 1;
  /// Each pair's angle is divided by a factor of its own.
  bool ff = false;
  int64_t v = dense;
  bool inplace = false;
  int64_t n_offs = 0;
  // test-backend-ops keeps these four at their defaults, where YaRN's ramp covers only one pair.
  float freq_base = 10000;
  int64_t n_ctx_orig = 0;
  float beta_fast = 1;
  float beta_slow = 1;
  /// In the modes with several positions for each token, the pairs that each position turns. Four
  /// zeros stand for those of test-backend-ops: three equal sections, or two for vision.
  Shape sections{};
  /// The positions are distances, as in a context shift: most are negative, and above -n_ctx.
  bool shift = false;

  Fields fields();
  Graph graph() const { return single_node(ops::rope, inputs(), *this); }
  double work() const;
  void generate(const Sample& sample) const;
  static std::vector<Rope> suite(const SuiteRequest& request);

  /// A graph without nodes.
  Graph inputs() const;
  /// The inputs that follow the values.
  void add_angle_inputs(Graph& graph) const;

  /// Gives drawn positions the signs of a context shift.
  static void negate_most(const Tensor& drawn);

  bool has_sections() const { return Rotation::has_sections(mode); }
};

}  // namespace test_ops
