// SOFT_MAX. Intervals would count each logit's error twice, so the weights are found in double, and
// their limits by a worst-case model: a weight's relative error is that of its own exponential,
// plus the mean of the row's, plus that of the sum.
#include "ops/reduction/soft_max.hpp"
#include "reference/families.hpp"
#include "reference/reduction/alibi.hpp"
#include "reference/vector_math.hpp"
#include "seeds/vectorized.hpp"

namespace test_ops {
namespace {

/// Returns the sum that they were divided by.
TEST_OPS_VECTORIZED double normalize_exponentials(std::span<double> values, double other_term) {
  for (double& value : values) value = exp_of_negative(value);
  const double sum = other_term + sum_in_lanes(values.size(), [&](size_t i) { return values[i]; });
  for (double& value : values) value /= sum;
  return sum;
}

/// How far a weight moves if its logit is off by `own`, those of its row by `mean` on average, and
/// the denominator by at most the factor `growth`. The part `shared` of `own` is the same in the
/// denominator, where it cancels.
double weight_error(double weight, double own, double shared, double mean, double growth) {
  const double relative = std::isfinite(shared) ? own + mean - 2 * weight * shared : INFINITY;
  if (growth < 1.001 && relative < 0.001) return weight * relative * (1 + relative);
  // exp is not linear over the error of a large logit in a narrow format.
  const double rise = std::min(weight * std::expm1(std::min(relative, 700.0)), 1 + mean);
  return std::max(rise, weight * (1 - std::exp(-own) / growth));
}

/// The largest error of rounding an f32 to the format of the arithmetic; 0 if that holds it.
double narrowing(const Rounding& allowed, double value) {
  const FloatFormat& format = allowed.arithmetic;
  if (format == f32_format || format.holds(static_cast<float>(value))) return 0;
  return format.worst_error() * std::abs(value) + allowed.underflow(format);
}

/// One row at a time. The buffers are reused.
class SoftMaxRows {
 public:
  explicit SoftMaxRows(const Evaluation& at)
      : at_(at),
        op_(SoftMax::of(at.node)),
        mask_(op_.ne[0]),
        sinks_(op_.heads(), -INFINITY),
        weights_(mask_.size()),
        limits_(mask_.size()),
        out_(mask_.size()) {
    if (op_.sinks) at.inputs[SoftMax::sink_values].read_values(0, sinks_, &sink_errors_);
  }

  void write(int64_t row) {
    read(row);
    find_weights();
    if (at_.rounding != nullptr && !at_.rounding->is_kernel) find_limits(*at_.rounding);
    for (size_t i = 0; i < out_.size(); ++i)
      out_[i] = {weights_[i], std::max(weights_[i] - limits_[i], 0.0), weights_[i] + limits_[i],
                 at_.rounding};
    if (at_.inputs[SoftMax::logits].is_traced()) add_slopes(row);
    at_.write(row, out_);
  }

 private:
  double scaled(size_t lane) const { return static_cast<double>(op_.scale) * x_[lane]; }
  double bias(size_t lane) const { return slope_ * mask_[lane]; }
  double logit(size_t lane) const { return scaled(lane) + bias(lane); }

  void read(int64_t row) {
    at_.inputs[SoftMax::logits].read_values(row, x_, &x_errors_);
    if (op_.mask) at_.inputs[SoftMax::mask_values].read_values(op_.mask_row(row), mask_);
    head_ = op_.head_of(row);
    slope_ = alibi_slope(op_.max_bias, head_, op_.heads());
    maximum_ = largest_in_lanes(x_.size(), sinks_[head_], [&](size_t lane) { return logit(lane); });
  }

  /// Zeros if all logits are masked.
  void find_weights() {
    if (std::isinf(maximum_)) return std::fill(weights_.begin(), weights_.end(), 0);
    for (size_t lane = 0; lane < weights_.size(); ++lane) weights_[lane] = logit(lane) - maximum_;
    denominator_ = normalize_exponentials(weights_, std::exp(sinks_[head_] - maximum_));
  }

  /// Of exp(logit - maximum), relative to it. exp multiplies its argument by log2(e), which rounds,
  /// as the subtraction before it does.
  double term_error(const Rounding& allowed, double own_logit) const {
    return 3 * allowed.arguments.unit() * (maximum_ - own_logit) +
           2 * allowed.function_ulps * allowed.arithmetic.unit();
  }

  /// Of the steps that make a logit, as far as they may round.
  double rounded_sizes(const Rounding& allowed, size_t lane) const {
    if (allowed.rounds_whole_logits) return 2 * (std::abs(scaled(lane)) + std::abs(bias(lane)));
    const double of_sum =
        bias(lane) == 0 ? 0 : std::abs(logit(lane)) + (slope_ == 1 ? 0 : std::abs(bias(lane)));
    return (op_.scale == 1 ? 0 : std::abs(scaled(lane))) + of_sum;
  }

  double logit_error(const Rounding& allowed, size_t lane) const {
    const double of_bias = alibi_slope_error(op_.max_bias, head_) * std::abs(bias(lane));
    const double error =
        allowed.arguments.unit() * rounded_sizes(allowed, lane) + of_bias + inherited_error(lane);
    if (allowed.arithmetic == f32_format) return error;
    // An input is rounded before it is scaled, or after.
    return error + std::abs(op_.scale) * narrowing(allowed, x_[lane]) +
           narrowing(allowed, scaled(lane)) + narrowing(allowed, bias(lane)) +
           narrowing(allowed, logit(lane));
  }

  double inherited_error(size_t lane) const {
    return x_errors_.empty() ? 0 : std::abs(op_.scale) * x_errors_[lane];
  }

  /// A kernel that rounds whole logits may do so anew for its outputs.
  double shared_error(const Rounding& allowed, size_t lane) const {
    return allowed.rounds_whole_logits ? inherited_error(lane) : logit_error(allowed, lane);
  }

  /// What a weight that has vanished may grow to, by the errors of earlier nodes.
  double revived_weight(size_t lane) const {
    if (x_errors_.empty() || std::isinf(logit(lane))) return 0;
    return std::exp(std::min(logit(lane) + inherited_error(lane) - maximum_, 700.0)) / denominator_;
  }

  /// Whether each exponential is 1 or vanishes, even in a kernel that subtracts no maximum.
  bool only_counts() const {
    if (maximum_ != 0 || op_.sinks || !x_errors_.empty()) return false;
    for (size_t lane = 0; lane < x_.size(); ++lane) {
      if (logit(lane) != 0 && logit(lane) > -100) return false;
    }
    return true;
  }

  void find_limits(const Rounding& allowed) {
    double mean_error = f32_format.unit() + (only_counts() ? allowed.count_error(op_.ne[0])
                                                           : allowed.sum_error(op_.ne[0]));
    // How far the errors can raise the denominator.
    double growth = 1 + mean_error;
    double mass = 0;
    const auto add_term = [&](double weight, double error) {
      mean_error += weight * error;
      growth += weight * (error < 1 ? error * (1 + error) : std::exp(std::min(error, 700.0)));
      mass += weight;
    };
    for (size_t lane = 0; lane < weights_.size(); ++lane) {
      if (weights_[lane] == 0) {
        growth += revived_weight(lane);
        continue;
      }
      limits_[lane] = logit_error(allowed, lane) + term_error(allowed, logit(lane));
      add_term(weights_[lane], limits_[lane]);
    }
    if (op_.sinks) {
      const double sink = sinks_[head_];
      add_term(std::max(1 - mass, 0.0), term_error(allowed, sink) + narrowing(allowed, sink) +
                                            (sink_errors_.empty() ? 0 : sink_errors_[head_]));
    }
    const double raised = 2 * std::exp(allowed.exp_floor);
    for (size_t lane = 0; lane < weights_.size(); ++lane) {
      // No format has trouble with the zero of a masked lane.
      const FloatFormat& format = std::isinf(logit(lane)) ? f32_format : allowed.arithmetic;
      const double error = weights_[lane] == 0
                               ? std::min(revived_weight(lane), 1.0)
                               : weight_error(weights_[lane], limits_[lane],
                                              shared_error(allowed, lane), mean_error, growth);
      limits_[lane] = error + 2 * format.smallest_normal + raised;
    }
  }

  /// A change d of the inputs moves a weight p by scale * p * (d - the weighted mean of d).
  void add_slopes(int64_t row) {
    BoundedRow changes;
    at_.inputs[SoftMax::logits].read(row, changes);
    for (Bounded& x : changes) x = (x - x.value) * op_.scale;
    const Bounded mean = dot(out_, changes, at_.rounding);
    for (size_t i = 0; i < out_.size(); ++i) out_[i] = out_[i] + out_[i] * (changes[i] - mean);
  }

  const Evaluation& at_;
  const SoftMax op_;
  Values x_, mask_, sinks_;
  /// Empty for stored operands.
  Values x_errors_, sink_errors_;
  Values weights_, limits_;
  BoundedRow out_;
  int64_t head_ = 0;
  double slope_ = 1;
  /// Of the logits and the sink.
  double maximum_ = 0;
  double denominator_ = 1;
};

void soft_max_rows(const Evaluation& at) {
  SoftMaxRows rows(at);
  for (int64_t row = 0; row < at.output.rows(); ++row) rows.write(row);
}

}  // namespace

Formulas soft_max_formulas() {
  return {{&ops::soft_max, soft_max_rows}};
}

}  // namespace test_ops
