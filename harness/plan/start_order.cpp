#include "harness/plan/start_order.hpp"

#include <algorithm>
#include <numeric>

#include "harness/workers/task.hpp"

namespace test_ops {

std::vector<size_t> start_order(const std::vector<double>& costs, int threads) {
  // Costs are rough.
  constexpr double margin = 2;
  // In the cost of all that has started before.
  std::vector<double> starts(costs.size());
  std::exclusive_scan(costs.begin(), costs.end(), starts.begin(), 0.0);
  const double total = std::reduce(costs.begin(), costs.end());
  for (size_t i = 0; threads > 1 && i < costs.size(); ++i) {
    if (costs[i] > long_task_cost)
      starts[i] = std::min(starts[i], total - margin * threads * costs[i]);
  }
  std::vector<size_t> order(costs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t task) { return starts[task]; });
  return order;
}

}  // namespace test_ops
