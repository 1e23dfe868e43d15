#include "harness/samples/timing.hpp"

#include <algorithm>
#include <chrono>

namespace test_ops {

int64_t cold_slots(const Graph& graph) {
  constexpr int64_t working_set = 512 << 20;
  return std::clamp<int64_t>((working_set + graph.bytes() - 1) / graph.bytes(), 1, 4096);
}

Json time_kernel(Prepared& prepared, const Case& subject, const Arena& arena) {
  const auto seconds_for = [&](int64_t repeats) {
    const auto start = std::chrono::steady_clock::now();
    prepared.run(arena.slots, repeats);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  // A round is long enough to hide the wait at its end. Finding its length is also the warm-up.
  constexpr double round_seconds = 0.005;
  constexpr int64_t most_launches = 2048;
  int64_t repeats = 1;
  // A backend may run a new graph once, record it the second time, and only then replay it.
  const auto settled_seconds = [&] {
    return std::min({seconds_for(repeats), seconds_for(repeats), seconds_for(repeats)});
  };
  double round = settled_seconds();
  while (round < round_seconds && 2 * repeats * arena.slots <= most_launches) {
    repeats *= 2;
    round = settled_seconds();
  }
  const size_t rounds = round > 0.2 ? 3 : 15;
  std::vector<double> seconds(rounds);
  for (double& one : seconds)
    one = seconds_for(repeats) / static_cast<double>(repeats * arena.slots);
  std::ranges::sort(seconds);
  const double median = seconds[rounds / 2];

  const auto bytes = static_cast<double>(bytes_moved(subject));
  return {{"microseconds", median * 1e6},
          {"spread", (seconds[rounds * 3 / 4] - seconds[rounds / 4]) / median},
          {"runs", rounds * repeats * arena.slots},
          {"bytes", bytes},
          {"gb_per_s", bytes / median / 1e9},
          {"flops", flops_of(subject) / median}};
}

}  // namespace test_ops
