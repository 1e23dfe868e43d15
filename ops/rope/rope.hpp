#pragma once

#include "ops/cases/parameters.hpp"

namespace test_ops {

/// Turns pairs of lanes by angles that grow with the token's position, and copies the other lanes.
struct Rope {
  static constexpr std::string_view name = "ROPE";
  static constexpr Axes axes = {{{"lane", "i0"}, {"head", "i1"}, {"token", "i2"}, {"batch", "i3"}}};
  enum Input { values, positions, frequency_factors };
  /// Under ggml's numbers.
  enum Mode { normal = 0, neox = 2, multi = 8, vision = 24, interleaved_multi = 40 };
  static constexpr std::array<Choice, 5> modes = {{{"normal", normal},
                                                   {"neox", neox},
                                                   {"multi", multi},
                                                   {"vision", vision},
                                                   {"interleaved_multi", interleaved_multi}}};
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
  Graph graph() const;
  std::string missing_variant() const;
  double work() const;
  void generate(const Sample& sample) const;
  static std::vector<Rope> suite(const SuiteRequest& request);

  /// The inputs that follow the values.
  void add_angle_inputs(Graph& graph) const;

  /// Gives drawn positions the signs of a context shift.
  static void negate_most(const Tensor& drawn);

  Pair lanes_of(int64_t pair) const {
    return mode == normal ? Pair{n_offs + 2 * pair, n_offs + 2 * pair + 1}
                          : Pair{n_offs + pair, n_offs + pair + n_dims / 2};
  }
  bool has_sections() const { return (mode & multi) != 0; }
  Shape section_sizes() const;
  /// Which of its token's positions turns a pair, and the power of the base in its frequency.
  Pair section_of(int64_t pair) const;
  /// The lanes over which frequencies fall from 1 to 1 / freq_base: ggml's n_dims.
  int64_t period() const { return mode == vision ? n_dims / 2 : n_dims; }
  /// The pair, as a real number, that makes this many turns over n_ctx_orig positions.
  double pair_that_turns(double turns) const;
};

}  // namespace test_ops
