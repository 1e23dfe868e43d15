#include "harness/reproducer/reproduce.hpp"

#include "backends/ggml/peer/opaque_case.hpp"
#include "harness/search/shrink.hpp"
#include "harness/stop.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// Shortest first. The periods are primes, so that rows and blocks differ from their neighbours.
constexpr auto patterns =
    std::to_array<InputPattern>({{7}, {7, 4}, {7, 0, 4}, {37}, {37, 8}, {37, 16, 32}});

class Trials {
 public:
  Trials(Target& target, uint64_t seed, const Failure& failure)
      : target_(target), seed_(seed), failure_(failure) {}

  Outcome run(const Case& subject, const InputPattern& pattern, Job job = Job::judge) const {
    const auto finished =
        target_.runner->run_all({{subject, seed_, {failure_.draw}, job, 1, pattern}});
    if (finished.empty() || finished[0].outcomes.empty()) throw std::runtime_error(stop_reason());
    return finished[0].outcomes[0];
  }

  /// A smaller relative that passes. If a pattern makes that fail too, the pattern has broken
  /// something that the op may take for granted, and would make a correct kernel fail.
  std::optional<Case> passing_relative() const {
    constexpr size_t most_tried = 12;
    std::vector<Case> relatives = simpler_cases(failure_.subject);
    std::ranges::reverse(relatives);
    for (const Case& relative :
         std::span(relatives).first(std::min(relatives.size(), most_tried))) {
      if (run(relative, {}).status == Status::pass) return relative;
    }
    return std::nullopt;
  }

 private:
  Target& target_;
  uint64_t seed_;
  const Failure& failure_;
};

InputPattern plainest_pattern(const Trials& trials, const Failure& failure) {
  const std::optional<Case> relative = trials.passing_relative();
  // Repeated values round alike, and the statistical limits do not allow for that. So only a
  // failure that rounding cannot explain counts.
  const auto is_clear = [](const Outcome& outcome) {
    return outcome.kind != "mismatch" || !(outcome.nmse < 256 * outcome.threshold);
  };
  for (const InputPattern& pattern : patterns) {
    const Outcome outcome = trials.run(failure.subject, pattern);
    if (fails_alike(failure.outcome, outcome) && is_clear(outcome) &&
        !(relative && is_failure(trials.run(*relative, pattern).status)))
      return pattern;
  }
  return {};
}

}  // namespace

Reproduced reproduce(Target& target, uint64_t seed, const Failure& failure) {
  const Outcome& first = failure.outcome;
  require(!needs_other_cases(first),
          "this failure needs the cases that ran before it, which a reproducer cannot hold");
  require(first.kind != "sanitizer",
          "only the sanitizer sees this failure, so no program could tell when it is mended");
  const Trials trials(target, seed, failure);
  const Job job = first.status == Status::crash     ? Job::reproduce_crash
                  : first.status == Status::timeout ? Job::reproduce_hang
                                                    : Job::reproduce;
  // Each trial of a hang would take the whole timeout. Only the peer knows which values an opaque
  // case may have.
  const bool keeps_data = job == Job::reproduce_hang || ggml::peer::is_opaque(failure.subject);
  const InputPattern pattern = keeps_data ? InputPattern{} : plainest_pattern(trials, failure);
  Outcome written = trials.run(failure.subject, pattern, job);
  // A race may need more than one try.
  constexpr int most_tries = 20;
  for (int tries = 1; job == Job::reproduce && !is_failure(written.status) && tries < most_tries;
       ++tries)
    written = trials.run(failure.subject, pattern, job);
  require(written.extra.contains("source") || written.kind != "error",
          "the case fails before it has a graph that a program could run: {}", written.reason);
  require(written.extra.contains("source") && (job != Job::reproduce || is_failure(written.status)),
          "the failure did not come back in the same way; try --repeat 100");
  Reproducer program{written.extra["source"], written.extra["compiler"]};
  written.extra.erase("source");
  return {job == Job::reproduce ? written : first, std::move(program)};
}

}  // namespace test_ops
