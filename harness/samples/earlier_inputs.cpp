#include "harness/samples/earlier_inputs.hpp"

#include "ops/cases/case_text.hpp"
#include "ops/composite/graph_case.hpp"

namespace test_ops {
namespace {

Arena with_earlier_graph(Arena arena) {
  arena.graph = Graph(*arena.graph.earlier);
  return arena;
}

}  // namespace

EarlierInputs::EarlierInputs(const Task& task, Arena later, const Codecs& codecs)
    : arena_(with_earlier_graph(std::move(later))), image_(arena_) {
  task.subject.get<GraphCase>()->generate_earlier(
      {image_.operands(0), codecs, {}, ~sample_key(task.seed, task.subject, Profile::uniform)});
  // Its results are never looked at, so any values will do for a reproducer.
  if (task.job >= Job::reproduce)
    fillings_ = apply_pattern({.period = 7}, arena_.graph, image_.operands(0), codecs);
}

}  // namespace test_ops
