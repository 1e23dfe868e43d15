#pragma once

#include <array>
#include <string_view>

#include "reference/bounded/float_format.hpp"

namespace test_ops {

/// Ways to compute a function that are coarser than a few units in the last place.
struct Approximations {
  /// An activation function is looked up by its argument in f16, and its value is an f16.
  bool f16_table = false;
  /// tanh is good to 11 bits.
  bool fast_tanh = false;
  /// The error of a logarithm near 1 is absolute.
  bool fast_log = false;
  /// The error of a sine or cosine is absolute, and grows with the argument.
  bool fast_sine = false;
  /// The error of erf near zero is absolute.
  bool fast_erf = false;
  /// expm1 and tanh subtract 1 from a result of exp, and so cancel near zero.
  bool from_exp = false;
  /// A variance is the mean square less the square of the mean.
  bool one_pass_variance = false;
  /// The sigmoid is good to 15 bits, and tanh is made from it.
  bool fast_sigmoid = false;
};

/// By their names in a contract.
inline constexpr std::array<std::pair<std::string_view, bool Approximations::*>, 8>
    approximation_flags = {{{"f16-table", &Approximations::f16_table},
                            {"fast-tanh", &Approximations::fast_tanh},
                            {"fast-log", &Approximations::fast_log},
                            {"fast-sine", &Approximations::fast_sine},
                            {"fast-erf", &Approximations::fast_erf},
                            {"fast-sigmoid", &Approximations::fast_sigmoid},
                            {"from-exp", &Approximations::from_exp},
                            {"one-pass-variance", &Approximations::one_pass_variance}}};

/// What each step of a formula may round.
struct Rounding {
  /// Of the inputs and of every step.
  FloatFormat arithmetic{};
  /// For the formats that are narrower than f32, whose own subnormals may always vanish.
  bool flushes_subnormals = false;
  /// The error of exp and its kin, in units in the last place of f32.
  double function_ulps = 4;
  FloatFormat accumulator{};
  int64_t terms_per_rounding = 1;
  Approximations approximations{};
  /// Of the arguments of ROPE's sines, and of a soft max's exp.
  FloatFormat arguments{};
  /// The most tokens that a recurrent layer takes at once.
  int64_t scan_chunk = 1;
  /// The argument of a soft max's exp may be raised to this.
  double exp_floor = -INFINITY;
  /// A soft max may round its logits at their full size, as it does if it multiplies them by
  /// log2(e) before it subtracts their maximum.
  bool rounds_whole_logits = false;
  /// Each step really rounds, as in a plain kernel, and no bounds are kept.
  bool is_kernel = false;

  /// The largest absolute error of rounding a value below the format's normal range.
  double underflow(const FloatFormat& format) const {
    const bool flushed = flushes_subnormals || format.smallest_normal == f32_format.smallest_normal;
    return format.smallest_normal * (flushed ? 1 : format.unit());
  }

  /// The largest error of a sum, relative to the sum of its terms' sizes: a chain of additions, a
  /// tree over the chains, and a few steps after it.
  double sum_error(int64_t terms) const {
    const auto count = static_cast<double>(terms);
    return (count / static_cast<double>(terms_per_rounding) + std::log2(count) + 8) *
           accumulator.unit();
  }

  /// The same where each term is 0, 1 or -1, or nearly. The partial sums are then whole numbers. A
  /// running mean or variance still rounds, but no more than a short sum does.
  double count_error(int64_t terms) const {
    const bool holds_count = static_cast<double>(terms) * accumulator.unit() <= 1;
    return sum_error(holds_count ? std::min(terms, short_sum) : terms);
  }

  static constexpr int64_t short_sum = 512;
};

}  // namespace test_ops
