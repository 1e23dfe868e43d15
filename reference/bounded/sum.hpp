#pragma once

#include <span>

#include "reference/bounded/functions.hpp"

namespace test_ops {

/// A sum whose terms a kernel may add in any order.
class Sum {
 public:
  explicit Sum(const Rounding* rounding) : rounding_(rounding) {}

  void add(const Bounded& term) {
    if ((exact_.step | term.step) == 0) {
      exact_.value += term.value;
      exact_.low += term.low;
      exact_.high += term.high;
    } else {
      exact_ = exact_ + unrounded(term);
    }
    sizes_ += term.size();
    ++terms_;
    zeros_ += term.size() < 1e-30 ? 1 : 0;
    ones_ += term.value == 1 && term.error() < 1e-5 ? 1 : 0;
    whole_numbers_ = whole_numbers_ && term.is_exact() && term.value == std::rint(term.value);
  }
  /// Whole numbers add up without error while the accumulator holds them.
  Bounded total() const;

 private:
  const Rounding* rounding_;
  Bounded exact_;
  double sizes_ = 0;
  int64_t terms_ = 0;
  /// The terms that are these, or nearly.
  int64_t zeros_ = 0;
  int64_t ones_ = 0;
  bool whole_numbers_ = true;
};

Bounded sum_of(std::span<const Bounded> terms, const Rounding* rounding);
Bounded dot(std::span<const Bounded> a, std::span<const Bounded> b, const Rounding* rounding);

/// Lowers a row by its largest value, and returns the sum of its exponentials then.
Bounded lower_to_zero(std::span<Bounded> logits, const Rounding* rounding);
/// Turns logits into probabilities; into zeros, if all are masked.
void soft_max(std::span<Bounded> logits, const Rounding* rounding);

}  // namespace test_ops
