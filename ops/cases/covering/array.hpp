#pragma once

#include <cstddef>
#include <functional>
#include <vector>

namespace test_ops {

/// One level for each factor.
using LevelChoices = std::vector<size_t>;

/// One of the given rows, with some of its levels changed.
struct CoveringRow {
  size_t origin;
  LevelChoices levels;
};

struct CoveringProblem {
  std::vector<size_t> level_counts;
  /// How many factors' levels must meet: 2 or 3.
  size_t strength;
  /// The rows that there are already, cheapest first.
  std::vector<LevelChoices> given;
  /// Infinite for a row that cannot be.
  std::function<double(const CoveringRow&)> cost;
  /// The most that a row may cost for the sake of the levels that it was made for, and the most to
  /// which it may grow in order to hold others too.
  double most_cost;
  double usual_cost;
};

/// The further rows that make all levels meet, as far as their costs allow. They depend on nothing
/// but the problem.
std::vector<CoveringRow> covering_rows(const CoveringProblem& problem);

}  // namespace test_ops
