#pragma once

#include "ops/graph/node.hpp"

namespace test_ops {

/// Which lanes a ROPE node turns, and by which of their token's positions.
struct Rotation {
  /// Under ggml's numbers.
  enum Mode { normal = 0, neox = 2, multi = 8, vision = 24, interleaved_multi = 40 };
  static constexpr std::array<Choice, 5> modes = {{{"normal", normal},
                                                   {"neox", neox},
                                                   {"multi", multi},
                                                   {"vision", vision},
                                                   {"interleaved_multi", interleaved_multi}}};
  /// Whether each token has four positions.
  static bool has_sections(int64_t mode) { return (mode & multi) != 0; }

  explicit Rotation(const Node& node);

  std::array<int64_t, 2> lanes_of(int64_t pair) const {
    if (mode == normal) return {n_offs + 2 * pair, n_offs + 2 * pair + 1};
    return {n_offs + pair, n_offs + pair + n_dims / 2};
  }
  /// Which of its token's positions turns a pair, and the power of the base in its frequency.
  std::array<int64_t, 2> section_of(int64_t pair) const;
  /// The lanes over which frequencies fall from 1 to 1 / freq_base: ggml's n_dims.
  int64_t period() const { return mode == vision ? n_dims / 2 : n_dims; }

  int64_t n_dims;
  int64_t n_offs;
  int64_t mode;
  Shape sections;
  /// The ends of YaRN's ramp: the pairs, as real numbers, that make beta_fast and beta_slow turns
  /// over n_ctx_orig positions.
  std::array<double, 2> ramp{};
  /// How far from one of those a backend's own logarithm may put it.
  double ramp_error(double end) const;
};

}  // namespace test_ops
