#pragma once

#include "tolerances/judge.hpp"
#include "tolerances/rehearsed/rehearsals.hpp"

namespace test_ops {

struct RehearsedVerdict {
  /// Its `excess` and `limits` are filled for a failure.
  Verdict verdict;
  /// What the outputs have in common that rounding does not explain; mostly empty.
  std::string shared_error{};
  /// About the smallest common factor that would have failed, as its distance from 1.
  double resolution = 0;
};

/// Tests each output, their total error, and their errors for a common factor, offset or direction.
RehearsedVerdict judge_rehearsed(const RehearsedOutput& output, std::span<const double> got);

}  // namespace test_ops
