#include "reference/bounded/sum.hpp"

namespace test_ops {

Bounded Sum::total() const {
  Bounded sum = exact_;
  sum.rounding = rounding_;
  if (rounding_ == nullptr) return sum;
  const bool exact = terms_ <= 1 || (whole_numbers_ && sizes_ * rounding_->accumulator.unit() <= 1);
  if (exact) return rounded(sum);
  const bool only_counts = sizes_ > 1e-10 && (zeros_ + ones_ == terms_ || zeros_ + 1 == terms_);
  const double error = only_counts ? rounding_->count_error(terms_) : rounding_->sum_error(terms_);
  return rounded(widened(sum, 0, error * sizes_));
}

Bounded sum_of(std::span<const Bounded> terms, const Rounding* rounding) {
  Sum sum(rounding);
  for (const Bounded& term : terms) sum.add(term);
  return sum.total();
}

Bounded dot(std::span<const Bounded> a, std::span<const Bounded> b, const Rounding* rounding) {
  Sum sum(rounding);
  for (size_t i = 0; i < a.size(); ++i) sum.add(a[i] * b[i]);
  return sum.total();
}

Bounded lower_to_zero(std::span<Bounded> logits, const Rounding* rounding) {
  // Any number near the largest will do, so its own error does not matter.
  const double largest = std::ranges::max(logits, {}, &Bounded::value).value;
  Sum sum(rounding);
  for (Bounded& logit : logits) {
    if (std::isfinite(largest)) logit = logit - largest;
    sum.add(exp(logit));
  }
  return sum.total();
}

void soft_max(std::span<Bounded> logits, const Rounding* rounding) {
  const Bounded sum = lower_to_zero(logits, rounding);
  for (Bounded& logit : logits) logit = sum.value == 0 ? sum : exp(logit) / sum;
}

}  // namespace test_ops
