#include <gtest/gtest.h>

#include <limits>
#include <set>

#include "ops/cases/case_text.hpp"
#include "ops/cases/covering/array.hpp"
#include "ops/cases/covering/pairs.hpp"

namespace test_ops {
namespace {

/// The distinct combinations that these factors have in the rows.
size_t combinations_in(const std::vector<LevelChoices>& rows, const std::vector<size_t>& factors) {
  std::set<LevelChoices> seen;
  for (const LevelChoices& row : rows) {
    LevelChoices part;
    for (const size_t factor : factors) part.push_back(row[factor]);
    seen.insert(part);
  }
  return seen.size();
}

std::vector<LevelChoices> all_rows_of(const CoveringProblem& problem) {
  std::vector<LevelChoices> rows = problem.given;
  for (const CoveringRow& row : covering_rows(problem)) rows.push_back(row.levels);
  return rows;
}

CoveringProblem free_problem(size_t strength) {
  return {
      {4, 3, 5, 2, 3}, strength, {{0, 0, 0, 0, 0}}, [](const CoveringRow&) { return 1.0; }, 1, 1};
}

TEST(CoveringArray, MakesEachPairMeetInFewRows) {
  const CoveringProblem problem = free_problem(2);
  const std::vector<LevelChoices> rows = all_rows_of(problem);
  const auto& counts = problem.level_counts;
  for (size_t a = 0; a < counts.size(); ++a) {
    for (size_t b = 0; b < a; ++b) EXPECT_EQ(combinations_in(rows, {a, b}), counts[a] * counts[b]);
  }
  EXPECT_LE(rows.size(), 2 * 4 * 5);
  EXPECT_EQ(rows, all_rows_of(problem));
}

TEST(CoveringArray, MakesEachTripleMeet) {
  const CoveringProblem problem = free_problem(3);
  const std::vector<LevelChoices> rows = all_rows_of(problem);
  const auto& counts = problem.level_counts;
  for (size_t a = 0; a < counts.size(); ++a) {
    for (size_t b = 0; b < a; ++b) {
      for (size_t c = 0; c < b; ++c)
        EXPECT_EQ(combinations_in(rows, {a, b, c}), counts[a] * counts[b] * counts[c]);
    }
  }
}

TEST(CoveringArray, LeavesOutOnlyWhatCannotBe) {
  CoveringProblem problem = free_problem(2);
  problem.cost = [](const CoveringRow& row) {
    return row.levels[0] == 3 && row.levels[1] == 2 ? std::numeric_limits<double>::infinity() : 1;
  };
  const std::vector<LevelChoices> rows = all_rows_of(problem);
  EXPECT_EQ(combinations_in(rows, {0, 1}), 4 * 3 - 1);
  EXPECT_EQ(combinations_in(rows, {0, 2}), 4 * 5);
}

TEST(CoveringArray, BringsTwoOptionsOfAnOpTogether) {
  const std::vector<Case> apart = {parse_case("SOFT_MAX(mask=0,sinks=0)"),
                                   parse_case("SOFT_MAX(mask=1,sinks=0)"),
                                   parse_case("SOFT_MAX(mask=0,sinks=1)")};
  const std::vector<Case> added = missing_pairs(apart);
  ASSERT_EQ(added.size(), 1);
  EXPECT_EQ(case_text(added[0]), case_text(parse_case("SOFT_MAX(mask=1,sinks=1)")));
}

}  // namespace
}  // namespace test_ops
