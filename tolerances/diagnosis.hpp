#pragma once

#include <string>
#include <vector>

#include "tolerances/error_pattern.hpp"

namespace test_ops {

/// How a failed sample is wrong. It holds only what was checked against every output.
struct Diagnosis {
  /// "NMSE 3.1e-02 > 2.0e-13; 2 of 34 outputs wrong, all in the last row (m=16)"
  std::string reason;
  /// What all the wrong outputs share, without this case's numbers: "in the last row".
  std::vector<std::string> hints;
  /// The worst few outputs, a line each.
  std::vector<std::string> outputs;
  /// The part of the reason that gives the hints.
  std::string pattern{};
};

Diagnosis diagnose(const OutputGrid& grid, const Values& got, const Values& expected,
                   const Verdict& verdict);

/// The worst error over its limit in each cell of a grid laid over the output's rows, as digits:
/// 0 within the limit, then one more for each power of ten.
std::vector<std::string> error_map(const Shape& shape, const Verdict& verdict);

}  // namespace test_ops
