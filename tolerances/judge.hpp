#pragma once

#include <string>
#include <vector>

#include "ops/cases/case.hpp"
#include "reference/values.hpp"
#include "tolerances/models.hpp"
#include "tolerances/rules/rules.hpp"

namespace test_ops {

/// A sample that could not have shown an error of this share says what it could.
inline constexpr double usual_resolution = 0.01;

struct Verdict {
  enum class Result { pass, inconclusive, mismatch, non_finite };

  Result result = Result::pass;
  /// NaN where the reference is all zero and the output is not.
  double nmse = 0;
  double threshold = 0;
  /// The model's mean NMSE; 0 if it has none.
  double typical = 0;
  std::string contract;
  /// For each output, its error over its limit; filled only for a failure.
  std::vector<float> excess;
  /// Likewise, the limit itself.
  Values limits;
  /// Otherwise each has only its share of the limit of all.
  bool limits_each_output = false;
  int64_t worst = 0;
  /// The outputs that make it inconclusive by having no finite limit.
  int64_t unlimited = 0;
  /// Whether a graph's intermediates have piled up more than a hundredth of error in some output.
  bool blurred = false;
  /// The factor that the outputs share, if only that fails them.
  std::optional<double> common_factor{};
  /// The least share by which all outputs would have to be off to fail, if that is over 1%.
  std::optional<double> resolution{};

  bool failed() const { return result == Result::mismatch || result == Result::non_finite; }
};

Verdict compare(const Values& got, const Values& expected, const Limits& limits);

Verdict with_fixed_threshold(Verdict verdict, double threshold);

/// With several contracts the output must keep one, and the threshold is the loosest of them.
Verdict best_of_contracts(const std::vector<Contract>& contracts,
                          const std::function<Verdict(const Contract&)>& verdict_under);

Verdict judge(const Case& subject, const Sample& sample, const Values& got, const Values& expected,
              const Tolerance& tolerance);

struct Judgement {
  Values expected;
  Verdict verdict;
};

/// Computes the reference too. Where several outputs are right, it takes that of `got`.
Judgement find_and_judge(const Case& subject, const Sample& sample, const Values& got,
                         const Tolerance& tolerance, ReferenceMode mode);

/// The plausible contracts that the output keeps, tightest first.
std::vector<Verdict> contracts_kept(const Case& subject, const Sample& sample, const Values& got,
                                    const Values& expected, const std::vector<Contract>& contracts);

}  // namespace test_ops
