#include "harness/search/shrink.hpp"

#include <bit>
#include <set>

#include "harness/stop.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/composite/simpler_graphs.hpp"

namespace test_ops {
namespace {

/// Fewer elements, then fewer parameters away from their defaults, then smaller numbers. For a
/// graph: fewer statements, then fewer elements, then a shorter text.
std::tuple<int64_t, size_t, int64_t> complexity(Case subject) {
  int64_t elements = 0;
  for (const Storage& storage : graph_of(subject).storages) elements += storage.layout.elements();
  if (const auto* graph = subject.get<GraphCase>())
    return {std::ssize(graph->script().statements), elements, std::ssize(graph->text())};
  Case standard = Case(subject.op());
  const Fields defaults = fields_of(standard);
  const Fields fields = fields_of(subject);
  size_t changed = 0;
  int64_t sum = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    const bool is_size = fields[i].shown == Shown::always && !fields[i].integers().empty();
    changed += !is_size && fields[i].text() != defaults[i].text();
    for (const int64_t number : fields[i].integers()) sum += number;
  }
  return {elements, changed, sum};
}

std::set<int64_t> smaller_numbers(int64_t value) {
  std::set<int64_t> numbers = {0, 1, 2, 3};
  // Bisect from above, since limits are what large failing sizes sit just past.
  for (int bit = 0; bit < 63 && int64_t{1} << bit < value; ++bit) {
    const int64_t step = int64_t{1} << bit;
    numbers.insert({value - step, step, step + 1, value / 2 / step * step});
  }
  numbers.erase(numbers.lower_bound(value), numbers.end());
  return numbers;
}

std::vector<GraphCase> simpler_graphs(const GraphCase& graph) {
  std::vector<Script> scripts = simpler_scripts(graph);
  const Script own = graph.script();
  for (const int64_t size : sizes_in(own)) {
    for (const int64_t smaller : smaller_numbers(size))
      scripts.push_back(resized(own, size, smaller));
  }
  std::vector<GraphCase> graphs;
  for (const Script& script : scripts) {
    if (const auto made = GraphCase::if_judged(script, graph.types())) graphs.push_back(*made);
  }
  return graphs;
}

}  // namespace

std::vector<Case> simpler_cases(const Case& named) {
  const Case subject = without_peer_name(named);
  const auto own = complexity(subject);
  std::map<std::pair<decltype(complexity(subject)), std::string>, Case> found;
  const auto offer = [&](const Case& candidate) {
    if (is_valid(candidate) && complexity(candidate) < own)
      found.try_emplace({complexity(candidate), case_text(candidate)}, candidate);
  };
  if (const auto* graph = subject.get<GraphCase>())
    std::ranges::for_each(simpler_graphs(*graph), offer);
  Case standard = Case(subject.op());
  const Fields defaults = fields_of(standard);
  for (size_t i = 0; i < defaults.size(); ++i) {
    Case candidate = subject;
    const Field field = fields_of(candidate)[i];
    for (int64_t& number : field.integers()) {
      const int64_t original = number;
      for (const int64_t smaller : smaller_numbers(original)) {
        number = smaller;
        offer(candidate);
      }
      number = original;
    }
    field.assign(defaults[i].text(), known_types());
    offer(candidate);
  }
  std::vector<Case> cases;
  for (const auto& [key, candidate] : found) cases.push_back(candidate);
  return cases;
}

Failure shrink(Target& target, uint64_t seed, Failure failure, double seconds) {
  // Whether a candidate fails would depend on the candidates around it.
  if (needs_other_cases(failure.outcome)) return failure;
  const Stopwatch clock;
  std::set<std::string> tried;
  for (bool shrunk = true; shrunk && clock.seconds() < seconds && stop_reason().empty();) {
    shrunk = false;
    const std::vector<Case> candidates = simpler_cases(failure.subject);
    // Each case has its own inputs, so a fault that depends on them gets several chances.
    std::vector<Draw> draws;
    for (uint64_t i = 0; i < (failure.outcome.status == Status::fail ? 4 : 1); ++i)
      draws.push_back({failure.draw.profile, i});
    auto candidate = candidates.begin();
    const auto next = [&]() -> std::optional<Task> {
      while (candidate != candidates.end() && tried.contains(case_text(*candidate))) ++candidate;
      if (shrunk || candidate == candidates.end() || clock.seconds() > seconds) return std::nullopt;
      return Task{*candidate++, seed, draws, Job::judge};
    };
    target.runner->run(next, [&](FinishedTask& finished) {
      if (shrunk) return true;
      tried.insert(case_text(finished.task.subject));
      const auto found = first_failure(finished);
      shrunk = found && fails_alike(failure.outcome, found->outcome);
      if (shrunk) failure = *found;
      // A device is slow to start again, so its worker finishes the tasks that it holds.
      return clock.seconds() <= seconds && !(shrunk && target.runner->profile().info.on_host);
    });
  }
  return failure;
}

}  // namespace test_ops
