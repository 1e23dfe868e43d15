#include "reference/scan/recurrence.hpp"

#include <numeric>
#include <utility>

#include "reference/vector_math.hpp"
#include "seeds/vectorized.hpp"

namespace test_ops {
namespace {

template <typename Projection>
Values each_of(const BoundedRow& x, Projection projection) {
  Values values(x.size());
  std::ranges::transform(x, values.begin(), projection);
  return values;
}

TEST_OPS_VECTORIZED double plain_inner(std::span<const double> a, std::span<const double> b) {
  return sum_in_lanes(a.size(), [&](size_t i) { return a[i] * b[i]; });
}

/// For each of the matrix's rows, the sum over its lanes of `term(element, factor of the lane)`.
template <typename Term>
TEST_OPS_VECTORIZED void add_over_lanes(const double* matrix, std::span<const double> factors,
                                        std::span<double> sums, Term term) {
  const size_t rows = sums.size();
  double* __restrict sum = sums.data();
  size_t lane = 0;
  for (; lane + 4 <= factors.size(); lane += 4) {
    const auto of = [&](size_t next, size_t row) {
      return term(matrix[(lane + next) * rows + row], factors[lane + next]);
    };
    for (size_t i = 0; i < rows; ++i) sum[i] += (of(0, i) + of(1, i)) + (of(2, i) + of(3, i));
  }
  for (; lane < factors.size(); ++lane) {
    for (size_t i = 0; i < rows; ++i) sum[i] += term(matrix[lane * rows + i], factors[lane]);
  }
}

/// The matrix is stored lane after lane. Without factors the sums are zero.
template <typename Term>
Values sums_over_lanes(const Values& matrix, int64_t rows, const Values& factors, Term term) {
  Values sums(rows);
  add_over_lanes(matrix.data(), factors, sums, term);
  return sums;
}

constexpr auto plain_term = [](double element, double factor) { return element * factor; };
constexpr auto size_term = [](double element, double factor) { return std::abs(element) * factor; };
constexpr auto energy_term = [](double element, double factor) {
  return element * factor * (element * factor);
};

/// Each element becomes `decay(i) * itself + (a * x + b * y)`.
template <typename Decay>
TEST_OPS_VECTORIZED void update_lane(double* __restrict lane, Decay decay, double a,
                                     const Values& x, double b, const Values& y) {
  for (size_t i = 0; i < x.size(); ++i) lane[i] = decay(i) * lane[i] + (a * x[i] + b * y[i]);
}

double length_of(const Values& x) {
  return std::sqrt(plain_inner(x, x));
}

}  // namespace

Recurrence::Recurrence(const BoundedRow& state, int64_t lanes, const Rounding* rounding)
    : lanes_(lanes),
      rows_(std::ssize(state) / lanes),
      rounding_(rounding),
      state_(state.size()),
      diagonal_(lanes),
      logarithm_sums_(lanes) {
  for (int64_t i = 0; i < rows_; ++i) {
    for (int64_t j = 0; j < lanes_; ++j) state_[j * rows_ + i] = state[i * lanes_ + j].value;
  }
  widen_errors(std::sqrt(static_cast<double>(lanes)) *
               std::ranges::max(each_of(state, &Bounded::error)));
}

Values Recurrence::dot_errors(const BoundedRow& x) const {
  // A kernel that works on chunks of tokens rounds its operands a few times.
  const double relative = rounding_->sum_error(lanes_) + 4 * rounding_->arithmetic.worst_error();
  return each_of(x, [&](const Bounded& one) { return one.error() + relative * one.size(); });
}

/// In a chunk, the decay between two tokens is the exponential of a difference of two running sums
/// of logarithms. Each sum is rounded at its own size, however small the difference.
void Recurrence::sum_logarithms(const Step& step) {
  // A decay of zero has no logarithm, so a kernel must raise it to a number such as this.
  constexpr double in_place_of_zero = 0x1p-40;
  recent_logarithms_.push_back(each_of(step.decay, [](const Bounded& decay) {
    return std::abs(std::log(decay.value == 0 ? in_place_of_zero : std::abs(decay.value)));
  }));
  std::ranges::transform(logarithm_sums_, recent_logarithms_.back(), logarithm_sums_.begin(),
                         std::plus());
  if (std::ssize(recent_logarithms_) <= rounding_->scan_chunk) return;
  std::ranges::transform(logarithm_sums_, recent_logarithms_.front(), logarithm_sums_.begin(),
                         std::minus());
  recent_logarithms_.pop_front();
}

double Recurrence::step_error(const Step& step, const Values& probed) const {
  // A term is rounded as a product, and in each of two additions.
  const auto error = [&](const Bounded& x) {
    return x.error() + 3 * rounding_->accumulator.worst_error() * x.size();
  };
  Values decay_errors = each_of(step.decay, error);
  for (int64_t j = 0; j < lanes_; ++j)
    decay_errors[j] += 2 * f32_format.unit() * std::abs(logarithm_sums_[j]) * step.decay[j].size();
  const Values decayed = sums_over_lanes(state_, rows_, decay_errors, energy_term);
  const Values probe_errors = sums_over_lanes(state_, rows_, dot_errors(step.probe), size_term);
  const double key = length_of(each_of(step.key, &Bounded::size));
  const double key_error = length_of(each_of(step.key, error));
  const double feedback = length_of(each_of(step.feedback, &Bounded::size));
  const double feedback_error = length_of(each_of(step.feedback, error));
  double largest = 0;
  for (int64_t i = 0; i < rows_; ++i) {
    double length =
        std::sqrt(decayed[i]) + step.value[i].error() * key + step.value[i].size() * key_error;
    if (!step.probe.empty())
      length += probe_errors[i] * feedback + std::abs(probed[i]) * feedback_error;
    largest = std::max(largest, length);
  }
  return largest + static_cast<double>(lanes_) * rounding_->underflow(rounding_->accumulator);
}

Values Recurrence::errors_times(const Values& x) const {
  Values product =
      coupled_.empty() ? Values(lanes_) : sums_over_lanes(coupled_, lanes_, x, plain_term);
  for (int64_t j = 0; j < lanes_; ++j)
    product[j] = diagonal_[j] * x[j] + coupled_gain_ * product[j];
  return product;
}

void Recurrence::map_errors(const Step& step) {
  const Values w = each_of(step.decay, &Bounded::value);
  if (!step.probe.empty()) {
    const Values a = each_of(step.probe, &Bounded::value);
    const Values b = each_of(step.feedback, &Bounded::value);
    Values c = errors_times(a);
    const double of_probe = plain_inner(a, c);
    for (int64_t j = 0; j < lanes_; ++j) c[j] = w[j] * c[j] + of_probe / 2 * b[j];
    coupled_.resize(lanes_ * lanes_);
    for (int64_t j = 0; j < lanes_; ++j) {
      // The feedback damps only one symmetric matrix. A diagonal kept apart, or halves that were
      // rounded differently, would grow at each step and swamp it. This form rounds both alike.
      const auto decay = [&, own = w[j], gain = coupled_gain_](size_t i) {
        return own * w[i] * gain;
      };
      update_lane(&coupled_[j * lanes_], decay, c[j], b, b[j], c);
      coupled_[j * (lanes_ + 1)] += w[j] * w[j] * std::exchange(diagonal_[j], 0);
    }
    coupled_gain_ = 1;
  }
  for (int64_t j = 0; j < lanes_; ++j) diagonal_[j] *= w[j] * w[j];
}

/// To the ellipsoid of least trace that holds each sum of an old error and one of this length.
void Recurrence::widen_errors(double length) {
  double trace = std::reduce(diagonal_.begin(), diagonal_.end());
  for (size_t i = 0; i < coupled_.size(); i += lanes_ + 1) trace += coupled_gain_ * coupled_[i];
  // Any positive radius gives a bound. The floor keeps the growth of vanished errors finite.
  const double radius = std::max(
      {std::sqrt(std::max(trace, 0.0) / static_cast<double>(lanes_)), length / 64, 1e-300});
  const double growth = 1 + length / radius;
  if (!coupled_.empty()) coupled_gain_ *= growth;
  for (double& entry : diagonal_) entry = growth * entry + length * (length + radius);
}

void Recurrence::advance(const Step& step) {
  const Values probed =
      sums_over_lanes(state_, rows_, each_of(step.probe, &Bounded::value), plain_term);
  if (keeps_bounds()) {
    if (rounding_->scan_chunk > 1) sum_logarithms(step);
    const double length = step_error(step, probed);
    map_errors(step);
    widen_errors(length);
  }
  const Values values = each_of(step.value, &Bounded::value);
  for (int64_t j = 0; j < lanes_; ++j) {
    const auto decay = [own = step.decay[j].value](size_t /*row*/) { return own; };
    update_lane(&state_[j * rows_], decay, step.key[j].value, values,
                step.feedback.empty() ? 0 : step.feedback[j].value, probed);
  }
}

BoundedRow Recurrence::read(const BoundedRow& query) const {
  const Values q = each_of(query, &Bounded::value);
  const Values values = sums_over_lanes(state_, rows_, q, plain_term);
  BoundedRow products(rows_);
  for (int64_t i = 0; i < rows_; ++i) products[i] = {values[i], rounding_};
  if (!keeps_bounds()) return products;
  const double carried = std::sqrt(std::max(plain_inner(q, errors_times(q)), 0.0));
  const Values errors = sums_over_lanes(state_, rows_, dot_errors(query), size_term);
  for (int64_t i = 0; i < rows_; ++i) products[i] = widened(products[i], 0, carried + errors[i]);
  return products;
}

Bounded Recurrence::at(int64_t row, int64_t lane) const {
  const double squared =
      diagonal_[lane] + (coupled_.empty() ? 0 : coupled_gain_ * coupled_[lane * (lanes_ + 1)]);
  return rounded(
      widened({state_[lane * rows_ + row], rounding_}, 0, std::sqrt(std::max(squared, 0.0))));
}

}  // namespace test_ops
