#pragma once

#include <vector>

namespace test_ops {

/// An output's elements in order, innermost dimension first.
using Values = std::vector<double>;

enum class ReferenceMode {
  f32,
  f64,
  /// No BLAS: for when BLAS itself is found to be wrong.
  plain_loops
};

}  // namespace test_ops
