#pragma once

#include "harness/findings/findings.hpp"

namespace test_ops {

struct SharedKernel {
  /// As in `mul_mat_q<q4_K,...>`.
  std::string pattern;
  /// Of the finding's ops, those that launch it too.
  int64_t passing_cases;
};

/// Of the kernels that all the failing cases launch, the one that the fewest passing cases do.
std::optional<SharedKernel> shared_kernel(const Finding& finding, const SeenCases& seen);

}  // namespace test_ops
