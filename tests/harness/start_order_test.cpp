#include "harness/plan/start_order.hpp"

#include <gmock/gmock.h>

#include "tests/program.hpp"

namespace test_ops {

TEST(StartOrder, OnlyALongTaskNearTheEndMoves) {
  std::vector<double> costs(100, 1e10);
  costs[10] = costs[98] = 5e10;
  const std::vector<size_t> order = start_order(costs, 4);
  // What starts after it keeps four threads busy for twice as long as it takes.
  EXPECT_EQ(order[65], 98U);
  std::vector<size_t> others = order;
  std::erase(others, 98);
  EXPECT_TRUE(std::ranges::is_sorted(others));
  EXPECT_TRUE(std::ranges::is_sorted(start_order(costs, 1)));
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
