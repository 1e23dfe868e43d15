#include "harness/samples/timing.hpp"

#include <algorithm>
#include <chrono>

namespace test_ops {
namespace {

/// A cold run has enough slots that each has left every cache by the time its turn comes again.
Arena timed_arena(const Task& task, const Placement& placement) {
  constexpr int64_t working_set = 512 << 20;
  const Graph graph = graph_of(task.subject);
  const int64_t cold_slots =
      std::clamp<int64_t>((working_set + graph.bytes() - 1) / graph.bytes(), 1, 4096);
  return {graph, placement, task.job == Job::time_cold && !graph.staging ? cold_slots : 1};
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

}  // namespace

TimedSample::TimedSample(const Task& task, const Placement& placement, Sample passed,
                         const std::optional<Capture>& capture)
    : subject_(task.subject), arena_(timed_arena(task, placement)), image_(arena_) {
  passed.operands = image_.operands(0);
  draw_inputs(subject_, passed, capture);
  image_.replicate_first_slot();
}

Json TimedSample::time_on(Backend& backend, int threads, const RunSettings& settings) const {
  const auto prepared = backend.prepare(subject_, arena_);
  if (threads > 0) prepared->use_threads(threads);
  prepared->upload(image_.before(arena_.slots));
  prepared->begin_timing(settings.dependent_launches ? Launches::dependent
                                                     : Launches::back_to_back);
  return time_kernel(*prepared, subject_, arena_);
}

}  // namespace test_ops
