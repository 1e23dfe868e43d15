#include "tolerances/attention/lane_sums.hpp"

#include "reference/blas.hpp"
#include "seeds/vectorized.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {
namespace {

struct Range {
  double least;
  double most;

  bool holds(double x) const { return x == 0 || (std::abs(x) >= least && std::abs(x) <= most); }
};

// With the gain, every product of a factor and a term is a normal float, and 2^30 of them add up
// without overflow.
constexpr double factor_gain = 0x1p58;
constexpr Range factor_range{0x1p-120, 0x1p6};
constexpr Range term_range{0x1p-64, 0x1p32};

/// These two return whether all lie in their range.
TEST_OPS_VECTORIZED bool narrow_terms(std::span<const double> values, bool squared,
                                      float* __restrict narrow) {
  int64_t outside = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const double term = values[i] * (squared ? values[i] : 1);
    outside += term_range.holds(term) ? 0 : 1;
    narrow[i] = static_cast<float>(term);
  }
  return outside == 0;
}

TEST_OPS_VECTORIZED bool narrow_factors(std::span<const double> factors, float* __restrict narrow) {
  int64_t outside = 0;
  for (size_t i = 0; i < factors.size(); ++i) {
    outside += factor_range.holds(factors[i]) ? 0 : 1;
    narrow[i] = static_cast<float>(factor_gain * factors[i]);
  }
  return outside == 0;
}

}  // namespace

void LaneSums::use_values(const Values& values) {
  values_ = &values;
  squares_.clear();
  narrow_terms_.resize(values.size());
  terms_fit_ = narrow_terms(values, what_ == Of::squares, narrow_terms_.data());
}

void LaneSums::start() {
  is_narrow_.clear();
  wide_factors_.clear();
  narrow_rows_ = 0;
}

void LaneSums::add(std::span<const double> factors) {
  const int64_t first = narrow_rows_ * keys_;
  if (std::ssize(narrow_factors_) == first) narrow_factors_.resize(first + keys_);
  is_narrow_.push_back(terms_fit_ && narrow_factors(factors, &narrow_factors_[first]));
  if (is_narrow_.back()) {
    ++narrow_rows_;
  } else {
    wide_factors_.insert(wide_factors_.end(), factors.begin(), factors.end());
  }
}

const Values& LaneSums::finish() {
  const int64_t wide_rows = std::ssize(is_narrow_) - narrow_rows_;
  narrow_sums_.resize(narrow_rows_ * lanes_);
  wide_sums_.resize(wide_rows * lanes_);
  if (narrow_rows_ > 0)
    mix_rows({narrow_factors_.data(), narrow_rows_, keys_}, narrow_terms_, narrow_sums_.data());
  if (wide_rows > 0) {
    if (what_ == Of::squares && squares_.empty())
      std::ranges::transform(*values_, std::back_inserter(squares_),
                             [](double value) { return square(value); });
    mix_rows({wide_factors_.data(), wide_rows, keys_}, what_ == Of::squares ? squares_ : *values_,
             wide_sums_.data());
  }
  sums_.resize(is_narrow_.size() * lanes_);
  auto narrow = narrow_sums_.begin();
  auto wide = wide_sums_.begin();
  auto sum = sums_.begin();
  for (const bool is_narrow : is_narrow_) {
    for (int64_t lane = 0; lane < lanes_; ++lane)
      *sum++ = is_narrow ? *narrow++ / factor_gain : *wide++;
  }
  return sums_;
}

}  // namespace test_ops
