#include "harness/workers/task.hpp"

#include "ops/cases/case_text.hpp"
#include "ops/memory/staging.hpp"
#include "ops/near_miss.hpp"
#include "reference/tile.hpp"
#include "tolerances/comparing/row_by_row.hpp"

namespace test_ops {
namespace {

const std::vector<std::string>& status_names() {
  static const std::vector<std::string> names = {"pass",  "fail",        "crash",   "timeout",
                                                 "known", "unsupported", "skipped", "inconclusive"};
  return names;
}

}  // namespace

const std::string& status_name(Status status) {
  return status_names()[static_cast<size_t>(status)];
}

Status status_named(std::string_view name) {
  return static_cast<Status>(index_of_name("status", name, status_names()));
}

const std::vector<std::string>& failure_kinds() {
  static const std::vector<std::string> kinds = {
      "mismatch", "non-finite", "unwritten", "stray-write", "input-changed",
      "error",    "sanitizer",  "crash",     "timeout",     "leak"};
  return kinds;
}

Outcome sanitizer_outcome(const std::string& tool, const std::string& findings) {
  return {.status = Status::fail,
          .kind = "sanitizer",
          .reason = tool + " found an error",
          .extra = {{"backend_output", findings}}};
}

int threads_for(const BackendInfo& backend, const Task& task, Draw draw) {
  const auto& groups = backend.thread_counts;
  if (groups.empty()) return 0;
  if (task.batch > 1) return backend.batch_threads;
  // Threads that wait for one another would starve beside a rival.
  if (task.subject.arrangement.kind == Arrangement::contended)
    return std::ranges::min(groups.back());
  if (task.job == Job::judge_briefly || is_timed(task.job) || draw.profile == Profile::tiled)
    return groups[0][0];
  const auto& counts = groups[(static_cast<uint64_t>(draw.profile) + draw.index) % groups.size()];
  return counts[stream_key(draw.index, case_text(task.subject)) % counts.size()];
}

double sample_cost(const Case& subject) {
  constexpr double cost_of_empty_sample = 2e6;
  // Only its tile meets the reference, and moving the rest takes seconds.
  if (is_too_large_to_draw(subject)) return 2 * long_task_cost;
  return cost_of_empty_sample + work_of(subject);
}

bool is_judged_row_by_row(const Task& task, int64_t outputs) {
  return outputs >= 1 << 20 && task.job != Job::list_contracts &&
         can_judge_row_by_row(task.subject);
}

int64_t memory_need(const Task& task, bool on_host) {
  if (task.job == Job::ask_support) return 0;
  const Graph graph = graph_of(task.subject);
  const int64_t of_backend = on_host && graph.staging ? graph.staging->touched_bytes() : 0;
  const auto is_tiled = [](Draw draw) { return draw.profile == Profile::tiled; };
  if (std::ranges::all_of(task.draws, is_tiled)) {
    const Task tile{tile_of(task.subject, Codecs()).value_or(task.subject), 0, {Draw{}}};
    return memory_need(tile, false) + (on_host ? graph.bytes() : 0);
  }
  // The arena before, during and after; the output, the reference and their limits as doubles.
  constexpr int64_t bytes_per_output = 28;
  const int64_t outputs = graph.output_elements();
  // The formulas hold a few copies of a row, at 40 bytes an element.
  const int64_t held = outputs > most_explained_outputs && is_judged_row_by_row(task, outputs)
                           ? 6 * graph.outputs[0].layout.shape[0]
                           : outputs;
  return 3 * graph.bytes() * task.batch + bytes_per_output * held + scratch_bytes(task.subject) +
         of_backend;
}

}  // namespace test_ops
