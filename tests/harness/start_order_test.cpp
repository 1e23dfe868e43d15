#include "harness/plan/start_order.hpp"

#include <gmock/gmock.h>

#include "tests/program.hpp"

namespace test_ops {

TEST(StartOrder, OnlyALongTaskNearTheEndMoves) {
  std::vector<Load> loads(100, {1e10});
  loads[10] = loads[98] = {5e10};
  const std::vector<size_t> order = start_order(loads, 4, false);
  // What starts after it keeps four threads busy for twice as long as it takes.
  EXPECT_EQ(order[65], 98U);
  std::vector<size_t> others = order;
  std::erase(others, 98);
  EXPECT_TRUE(std::ranges::is_sorted(others));
  EXPECT_TRUE(std::ranges::is_sorted(start_order(loads, 1, true)));
}

TEST(StartOrder, ForADeviceLargeAndWideTasksAreSpreadAmongSmallOnes) {
  std::vector<Load> loads(1000, {2e6});
  std::fill_n(&loads[900], 20, Load{1e9});
  std::fill_n(&loads[950], 20, Load{2e6, true});
  const std::vector<size_t> order = start_order(loads, 16, true);
  std::vector<int64_t> starts(loads.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) starts[order[i]] = i;
  for (const size_t first : {900, 950}) {
    for (size_t task = first + 1; task < first + 20; ++task)
      EXPECT_GT(starts[task] - starts[task - 1], 16) << task;
  }
  // Results are given in order, so none may wait for more than the tasks that moved ahead.
  for (int64_t task = 0; task < std::ssize(starts); ++task) EXPECT_LE(starts[task], task + 40);
}

class LongStartOrder : public ProgramTest {};

TEST_F(LongStartOrder, ResultsKeepTheOrderOfTheCases) {
  const std::vector<Record> results =
      jsonl(
          "-b cpu -j 2 --data uniform --case 'ARGMAX()' --case 'SOFT_MAX()' --case "
          "'FLASH_ATTN_EXT(hsk=8,hsv=8,nh=1,kv=8192,nb=4096,mask=0)' --case 'RMS_NORM()'")
          .records("result");
  std::string ops;
  for (const Record& result : results)
    ops += result["position"].dump() + result["op"].get<std::string>() + " ";
  EXPECT_EQ(ops, "0ARGMAX 1SOFT_MAX 2FLASH_ATTN_EXT 3RMS_NORM ");
}

}  // namespace test_ops
