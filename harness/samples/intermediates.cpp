#include "harness/samples/intermediates.hpp"

#include "ops/composite/graph_case.hpp"

namespace test_ops {

Task with_intermediates(const Task& task) {
  Task kept = task;
  GraphCase& graph = *kept.subject.get<GraphCase>();
  graph = graph.with_intermediates();
  return kept;
}

Outcome assess_by_intermediates(const Criteria& criteria, Sample sample, const Arena& arena,
                                const GuardedImage& image, int64_t slot, Outcome blurred,
                                const RunOnce& run) {
  const Task task = with_intermediates(criteria.task);
  const Criteria stepwise{task, criteria.tolerance, criteria.all_contracts, criteria.reference};
  Arena kept_arena = arena;
  kept_arena.graph = graph_of(task.subject);
  kept_arena.slots = 1;
  const GuardedImage kept(kept_arena);
  sample.operands = kept.operands(0);
  for (const auto& input : arena.graph.inputs) {
    const size_t storage = input.value().storage;
    std::copy_n(image.operands(slot).storages[storage],
                arena.graph.storages[storage].layout.extent(), sample.operands.storages[storage]);
  }
  run(task.subject, kept_arena, kept);
  if (Outcome second = assess(stepwise, sample, kept, 0); is_failure(second.status)) {
    second.extra[intermediates_kept_key] = true;
    return second;
  }
  if (blurred.status == Status::pass) return blurred;
  for (const View& output : arena.graph.outputs) {
    const std::byte* from = image.computed(slot).storages[output.storage];
    std::byte* to = kept.computed(0).storages[output.storage];
    output.for_each_stretch(
        [&](int64_t offset, int64_t count) { std::copy_n(from + offset, count, to + offset); });
  }
  // Where the runs differ, the first may rightly have had other intermediates.
  const Outcome first = assess(stepwise, sample, kept, 0);
  return first.status == Status::pass ? first : blurred;
}

}  // namespace test_ops
