#include "harness/plan/start_order.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "harness/workers/task.hpp"

namespace test_ops {
namespace {

void sort_by_starts(std::vector<size_t>& order, const std::vector<double>& starts) {
  std::ranges::stable_sort(order, {}, [&](size_t task) { return starts[task]; });
}

/// No task moves back, since the results of all later ones would wait for it.
void spread_alike_tasks(const std::vector<Load>& loads, std::vector<size_t>& order) {
  // Tasks are alike if their costs are within a factor of 8.
  std::map<int, std::vector<size_t>> alike;
  for (size_t task = 0; task < loads.size(); ++task)
    alike[loads[task].is_wide ? -1 : std::ilogb(1 + loads[task].cost) / 3].push_back(task);
  std::vector<double> starts(loads.size());
  for (const auto& [size, tasks] : alike) {
    const double share = static_cast<double>(tasks.size()) / static_cast<double>(loads.size());
    // Less than the even gap, so that most tasks can stay near their own place.
    const double gap = 0.75 / share;
    // The run ends with its commonest tasks, since a large one may take longer than its cost says.
    double next = static_cast<double>(loads.size()) * (0.9 + 0.1 * share) + gap;
    for (auto task = tasks.rbegin(); task != tasks.rend(); ++task)
      next = starts[*task] = std::min(static_cast<double>(*task), next - gap);
  }
  sort_by_starts(order, starts);
}

void start_long_tasks_in_time(const std::vector<Load>& loads, int threads,
                              std::vector<size_t>& order) {
  // Costs are rough.
  constexpr double margin = 2;
  // In the cost of all that has started before.
  std::vector<double> starts(loads.size());
  double total = 0;
  for (const size_t task : order) starts[task] = std::exchange(total, total + loads[task].cost);
  for (const size_t task : order) {
    if (const double cost = loads[task].cost; cost > long_task_cost)
      starts[task] = std::min(starts[task], total - margin * threads * cost);
  }
  sort_by_starts(order, starts);
}

}  // namespace

std::vector<size_t> start_order(const std::vector<Load>& loads, int threads, bool mixes_sizes) {
  std::vector<size_t> order(loads.size());
  std::iota(order.begin(), order.end(), 0);
  if (threads == 1) return order;
  if (mixes_sizes) spread_alike_tasks(loads, order);
  start_long_tasks_in_time(loads, threads, order);
  return order;
}

}  // namespace test_ops
