#include "harness/search/fuzz.hpp"

#include <deque>
#include <set>

#include "harness/plan/recheck.hpp"
#include "harness/search/shrink.hpp"
#include "harness/stop.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/composite/generated/random_graphs.hpp"
#include "ops/near_miss.hpp"

namespace test_ops {
namespace {

constexpr double most_fuzz_work = 3e7;

/// The rest of the time is for shrinking the failures that the last cases bring.
double seconds_to_draw(double allowed) {
  return allowed - std::min(allowed / 4, 3.0);
}

double seconds_to_shrink(double allowed, double spent) {
  return std::min({allowed / 4, 30.0, allowed - spent});
}

int64_t boundary_number(Stream& stream) {
  const int64_t power = int64_t{1} << stream.between(1, stream.one_in(4) ? 16 : 9);
  switch (stream.below(5)) {
    case 0:
      return stream.between(0, 9);
    case 1:
      return power * stream.between(1, 3) + stream.between(-1, 1);
    case 2:
      return int64_t{32} * stream.between(1, 40);
    case 3:
      return int64_t{256} * stream.between(1, 9);
    default:
      return 1 + stream.below(power);
  }
}

/// The work of such a case is that of one copy.
bool repeats_for_gigabytes(const Case& changed, const Case& start) {
  return changed.arrangement.kind == Arrangement::last &&
         start.arrangement.kind != Arrangement::last;
}

/// Whether a graph has each op and type of another, and its options.
bool has_all_of(const GraphCase& whole, const GraphCase& part) {
  const auto heads = [](const GraphCase& graph) {
    std::multiset<std::string> found;
    for (const Statement& statement : graph.script().statements) found.insert(statement.head);
    if (graph.graph().reuses_memory) found.emplace("memory");
    if (graph.graph().earlier) found.emplace(arrow);
    return found;
  };
  return std::ranges::includes(heads(whole), heads(part));
}

/// A likely cause, known by its shrunk failure.
struct Cause {
  Failure shrunk;
  std::string first_seen;
  int64_t occurrences = 1;

  /// Whether a failure has all that shrinking could not take away: the types and the features.
  bool explains(Failure other) {
    const std::string message = death_message(other.outcome);
    if (&other.subject.op() != &shrunk.subject.op() || message != death_message(shrunk.outcome))
      return false;
    if (other.outcome.kind == "leak") return true;
    // An assertion names its cause, whichever types break it.
    if (message.find("ASSERT(") != std::string::npos) return true;
    if (const auto* graph = shrunk.subject.get<GraphCase>())
      return has_all_of(*other.subject.get<GraphCase>(), *graph);
    Case standard = Case(other.subject.op());
    const Fields defaults = fields_of(standard);
    const Fields needed = fields_of(shrunk.subject);
    const Fields present = fields_of(other.subject);
    for (size_t i = 0; i < needed.size(); ++i) {
      if (needed[i].text() == defaults[i].text()) continue;
      const bool is_type = std::holds_alternative<Type*>(needed[i].value);
      if (is_type ? present[i].text() != needed[i].text()
                  : needed[i].shown != Shown::always && present[i].text() == defaults[i].text()) {
        return false;
      }
    }
    return true;
  }
};

bool count_if_explained(std::vector<Cause>& causes, const Failure& failure) {
  const auto cause =
      std::ranges::find_if(causes, [&](Cause& one) { return one.explains(failure); });
  if (cause != causes.end()) ++cause->occurrences;
  return cause != causes.end();
}

}  // namespace

CaseFuzzer::CaseFuzzer(const std::vector<Case>& starts, Types types, uint64_t seed)
    : starts_(default_cases().size()), types_(std::move(types)), key_(stream_key(seed, "fuzz")) {
  for (const Case& subject : starts)
    starts_[index_of_name("op", op_name(subject), op_names())].push_back(subject);
  std::erase_if(starts_, [](const auto& cases) { return cases.empty(); });
  types_.push_back(type_named("i32"));
}

void CaseFuzzer::mutate(const Field& field, Stream& stream) const {
  if (!field.choices.empty()) {
    field.integers()[0] = stream.pick(field.choices).number;
  } else if (const auto numbers = field.integers(); !numbers.empty()) {
    int64_t& number = numbers[stream.below(std::ssize(numbers))];
    if (numbers.size() == 1) {
      number = boundary_number(stream);
    } else if (stream.one_in(4)) {
      std::swap(number, numbers[stream.below(std::ssize(numbers))]);
    } else {
      number = stream.one_in(2) ? stream.between(1, 5) : boundary_number(stream);
    }
  } else if (Type* const* type = std::get_if<Type*>(&field.value)) {
    **type = stream.one_in(2) ? type_named(stream.one_in(2) ? "f16" : "f32") : stream.pick(types_);
  } else if (bool* const* flag = std::get_if<bool*>(&field.value)) {
    **flag = !**flag;
  } else if (float* const* real = std::get_if<float*>(&field.value)) {
    **real = stream.pick(std::array{0.0F, 0.0625F, 0.1F, 0.5F, 1.0F, 2.0F, 8.0F});
  } else {
    *std::get<Precision*>(field.value) = stream.one_in(2) ? Precision::f32 : Precision::usual;
  }
}

void CaseFuzzer::note_launches(const Case& subject, const Json& kernels) {
  const size_t before = launched_.size();
  for (const Json& name : kernels) launched_.insert(name.get<std::string>());
  if (launched_.size() > before) first_launchers_.push_back(subject);
}

Case CaseFuzzer::make(uint64_t number) const {
  Stream stream(key_, number, 0);
  const std::vector<Case>& starts = !first_launchers_.empty() && stream.one_in(2)
                                        ? first_launchers_
                                        : starts_[stream.below(std::ssize(starts_))];
  Case subject = starts[stream.below(std::ssize(starts))];
  if (const auto* graph = subject.get<GraphCase>())
    return fuzzed_graph(*graph, stream, kernel_families({}));
  for (int attempts = stream.between(3, 14); attempts > 0; --attempts) {
    Case changed = subject;
    mutate(stream.pick(fields_of(changed)), stream);
    if (is_valid(changed) && missing_variant(changed).empty() &&
        graph_of(changed).uncommon_type() == graph_of(subject).uncommon_type() &&
        !repeats_for_gigabytes(changed, subject) &&
        work_of(changed) <= std::max(most_fuzz_work, work_of(subject)))
      subject = changed;
  }
  return subject;
}

std::vector<std::string> run_fuzz(Target& target, const std::vector<Case>& starts,
                                  const Selection& selection, const Plan& plan, double seconds,
                                  Reports& reports) {
  const BackendProfile& profile = target.runner->profile();
  if (starts.empty()) return {};
  CaseFuzzer fuzzer(starts, profile.types, plan.seed);
  const Stopwatch clock;
  uint64_t made = 0;
  int64_t cases = 0;
  Json counts = Json::object();
  std::vector<Cause> causes;
  std::deque<Failure> unexplained;
  const auto going = [&] {
    return clock.seconds() < seconds_to_draw(seconds) && stop_reason().empty() &&
           std::ssize(causes) < plan.max_failures;
  };
  const auto next = [&]() -> std::optional<Task> {
    while (going() && unexplained.empty()) {
      Case subject = fuzzer.make(made++ * plan.shard.count + plan.shard.index);
      if (selection.passes_filter(subject))
        return Task{std::move(subject), plan.seed, plan.draws(0, 1), Job::judge};
    }
    return std::nullopt;
  };
  const auto take = [&](FinishedTask& finished) {
    ++cases;
    plan.known.apply(target, finished);
    for (const Outcome& outcome : finished.outcomes) {
      if (outcome.extra.contains("kernels"))
        fuzzer.note_launches(finished.task.subject, outcome.extra["kernels"]);
      if (!is_failure(outcome.status))
        counts[status_name(outcome.status)] =
            counts.value(status_name(outcome.status), int64_t{0}) + 1;
    }
    if (const auto failure = first_failure(finished);
        failure && !count_if_explained(causes, *failure))
      unexplained.push_back(*failure);
    return true;
  };
  std::exception_ptr lack_of_memory;
  try {
    while (going()) {
      target.runner->run(next, take);
      for (; !unexplained.empty(); unexplained.pop_front()) {
        const Failure& failure = unexplained.front();
        if (count_if_explained(causes, failure)) continue;
        Failure shrunk =
            shrink(target, plan.seed, failure, seconds_to_shrink(seconds, clock.seconds()));
        if (!count_if_explained(causes, shrunk))
          causes.push_back({std::move(shrunk), case_text(failure.subject)});
      }
    }
  } catch (const std::exception& error) {
    // Whatever ends the search, what has been found is still reported.
    reports.stop(target.label() + ": " + error_text(error));
    if (is_lack_of_memory(error)) lack_of_memory = std::current_exception();
    for (const Failure& failure : unexplained)
      causes.push_back({failure, case_text(failure.subject)});
  }
  reports.add({{"type", "fuzz"},
               {"backend", target.label()},
               {"cases", cases},
               {"causes", causes.size()},
               {"counts", counts}});
  std::vector<std::string> texts;
  Rechecks rechecks(plan.replay);
  for (const Cause& cause : causes) {
    Record record = target.result_record(plan.seed, cause.shrunk.subject, cause.shrunk.draw,
                                         cause.shrunk.outcome);
    record.update({{"seconds", cause.shrunk.outcome.seconds},
                   {"shrunk_from", cause.first_seen},
                   {"occurrences", cause.occurrences}});
    rechecks.confirm_replay(target, plan.seed, record);
    texts.push_back(record["case"]);
    reports.add(std::move(record));
  }
  if (lack_of_memory) std::rethrow_exception(lack_of_memory);
  return texts;
}

}  // namespace test_ops
