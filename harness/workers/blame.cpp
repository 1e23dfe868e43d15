#include "harness/workers/blame.hpp"

#include <fmt/core.h>

#include <span>

#include "harness/search/failure.hpp"
#include "ops/cases/case_text.hpp"

namespace test_ops {
namespace {

bool has_failure(std::span<const Outcome> outcomes) {
  return std::ranges::any_of(outcomes, is_failure, &Outcome::status);
}

void attach_history(const WorkerState& worker, PendingTask& pending) {
  if (!pending.earlier_cases.empty()) return;
  for (const BegunTask& earlier : worker.history) {
    if (earlier.id != pending.id) pending.earlier_cases.push_back(earlier.subject);
  }
}

/// A failure is never retried into a pass.
void conclude_batch(PendingTask& pending) {
  if (!has_failure(std::span(pending.outcomes).subspan(pending.suspect_begin))) {
    Outcome& first = pending.outcomes[pending.suspect_begin] = *pending.batch_death;
    first.reason += fmt::format(", in a batch of {} samples that each pass alone",
                                pending.suspect_end - pending.suspect_begin);
  }
  pending.batch_death.reset();
}

}  // namespace

Outcome leak_outcome(const Outcome& skip) {
  return {.status = Status::fail,
          .kind = "leak",
          .reason = skip.reason +
                    ", though a fresh worker has enough: earlier samples did not give theirs back"};
}

PendingTask* Blame::still_pending(const std::optional<BegunTask>& task) const {
  const auto found = task ? pending_.find(task->id) : pending_.end();
  return found == pending_.end() ? nullptr : &found->second;
}

void Blame::entered(WorkerState& worker, int64_t task, int64_t samples) const {
  worker.inside = task;
  worker.samples_inside = samples;
  if (worker.errored && worker.errored != task) worker.entered_after_error.insert(task);
  if (std::ranges::count(worker.history, task, &BegunTask::id) > 0) return;
  worker.history.push_back({task, pending_.at(task).task.subject, {}});
  if (worker.history.size() > remembered_cases) worker.history.pop_front();
}

void Blame::left(WorkerState& worker, bool with_error) const {
  const int64_t task = std::exchange(worker.inside, std::nullopt).value();
  if (worker.errored) return;
  if (with_error) {
    worker.errored = task;
  } else if (worker.samples_inside > 0) {
    worker.last_kernel = {task, pending_.at(task).task.subject, {}};
  }
}

Blame::Next Blame::finished(WorkerState& worker, int64_t task, std::vector<Outcome> outcomes) {
  if (worker.entered_after_error.contains(task)) return Next::go_on;
  PendingTask& pending = pending_.at(task);
  Outcome& first = outcomes.at(0);
  if (first.status == Status::skipped && doubts_skip(worker, pending, first)) {
    std::erase(worker.tasks, task);
    return worker.errored == task ? Next::replace_worker : Next::requeue_task;
  }
  if (doubts_failure_after_abort(pending, outcomes)) return Next::replace_worker;
  conclude_retry(pending, first);
  if (first.kind == "error" && worker.errored == task && worker.last_kernel &&
      worker.last_kernel->id != task) {
    doubt_error(worker, pending, first);
    return Next::replace_worker;
  }
  if (has_failure(outcomes)) attach_history(worker, pending);
  const bool is_damaged = aborts_do_damage_ && first.status == Status::crash;
  std::ranges::move(outcomes, std::back_inserter(pending.outcomes));
  const bool batch_retried = pending.batch_death && pending.outcomes.size() == pending.suspect_end;
  if (batch_retried) conclude_batch(pending);
  if (is_damaged) return Next::replace_worker;
  if (!batch_retried && !pending.complete()) return Next::go_on;
  std::erase(worker.tasks, task);
  if (worker.errored == task) return Next::replace_worker;
  return pending.complete() ? Next::go_on : Next::requeue_task;
}

bool Blame::doubts_skip(const WorkerState& worker, PendingTask& pending, const Outcome& skip) {
  const std::string text = case_text(pending.task.subject);
  if (pending.retry == Retry::fresh_worker) too_large_.insert(text);
  if (too_large_.contains(text)) return false;
  // Other cases in flight may have held the memory, so the same worker first tries it alone.
  pending.retry = pending.retry == Retry::none ? Retry::same_worker : Retry::fresh_worker;
  pending.alone = true;
  pending.first_try = skip;
  pending.first_worker = worker.id;
  attach_history(worker, pending);
  return true;
}

void Blame::doubt_error(const WorkerState& worker, PendingTask& pending, const Outcome& error) {
  pending.retry = Retry::fresh_worker;
  pending.alone = true;
  pending.first_try = error;
  pending.task_before = worker.last_kernel;
  attach_history(worker, pending);
  if (PendingTask* before = still_pending(pending.task_before)) ++before->awaited_retries;
}

bool Blame::doubts_failure_after_abort(PendingTask& pending, std::vector<Outcome>& outcomes) {
  const Outcome* suspect = nullptr;
  for (Outcome& outcome : outcomes) {
    if (outcome.extra.is_object() && outcome.extra.erase(after_abort_key) > 0) suspect = &outcome;
  }
  if (outcomes[0].status == Status::crash) {
    const Case& subject = pending.task.subject;
    auto& cases = confirmed_aborts_[{op_name(subject), death_message(outcomes[0])}];
    if (suspect == nullptr) cases.insert(case_text(subject));
    // A fresh worker is slow to start, and one assertion may stop hundreds of cases.
    if (cases.size() > 1 || cases.contains(case_text(subject))) return false;
  }
  if (suspect == nullptr) return false;
  const Task& task = pending.task;
  const Draw draw = task.draws[pending.outcomes.size() + (suspect - outcomes.data())];
  if (task.expects && task.expects(task, draw, *suspect)) return false;
  pending.retry = Retry::after_abort;
  pending.alone = true;
  pending.first_try = *suspect;
  return true;
}

void Blame::conclude_retry(PendingTask& pending, Outcome& second_try) {
  const Retry retry = std::exchange(pending.retry, Retry::none);
  if (retry == Retry::after_abort && !is_failure(second_try.status)) {
    aborts_do_damage_ = true;
    second_try.extra["notes"].push_back(
        "it failed in a worker whose backend had aborted before, and not in a fresh one");
  }
  if (retry != Retry::fresh_worker) return;
  if (pending.first_try.status == Status::skipped) {
    if (second_try.status != Status::skipped && !is_failure(second_try.status))
      second_try = leak_outcome(pending.first_try);
    return;
  }
  PendingTask* before = still_pending(pending.task_before);
  if (before != nullptr) --before->awaited_retries;
  if (is_failure(second_try.status)) return;
  Outcome error = {.status = Status::fail, .kind = "error", .reason = pending.first_try.reason};
  if (before == nullptr) {
    error.reason += fmt::format("; a fresh worker does not repeat this, so suspect {}, run before",
                                case_text(pending.task_before->subject));
    second_try = error;
    return;
  }
  error.extra["next_case"] = case_text(pending.task.subject);
  error.reason += fmt::format("; the next case, {}, got this error, and passes in a fresh worker",
                              case_text(pending.task.subject));
  before->suspected_of.push_back(std::make_shared<UnclaimedFailure>(UnclaimedFailure{error}));
}

void Blame::blame_death(const WorkerState& worker, PendingTask& pending, Outcome death) {
  conclude_retry(pending, death);
  attach_history(worker, pending);
  if (worker.inside == pending.id && worker.samples_inside > 1) {
    pending.suspect_begin = pending.outcomes.size();
    pending.suspect_end = pending.suspect_begin + worker.samples_inside;
    pending.batch_death = death;
    return;
  }
  pending.outcomes.push_back(death);
  if (pending.outcomes.size() >= pending.suspect_end) pending.batch_death.reset();
}

bool Blame::died(const WorkerState& worker, const Outcome& death, bool one_at_a_time,
                 bool may_be_crowding) {
  const auto unclaimed = std::make_shared<UnclaimedFailure>(UnclaimedFailure{death});
  if (worker.tasks.empty()) {
    unclaimed->outcome.reason += " after this case, with no other to run";
    PendingTask* last = still_pending(worker.last_kernel);
    if (last != nullptr) last->suspected_of.push_back(unclaimed);
    return last != nullptr;
  }
  if (worker.errored) {
    blame_death(worker, pending_.at(*worker.errored), death);
  } else if (worker.inside || one_at_a_time || worker.tasks.size() == 1) {
    blame_death(worker, pending_.at(worker.inside.value_or(worker.tasks.front())), death);
  } else {
    unclaimed->suspects = worker.tasks.size();
    unclaimed->outcome.reason +=
        fmt::format(" while it held {} cases, none of which kills it alone", worker.tasks.size());
    for (const int64_t task : worker.tasks) {
      pending_.at(task).alone = true;
      if (!may_be_crowding) pending_.at(task).suspected_of.push_back(unclaimed);
    }
  }
  return true;
}

bool Blame::may_yet_blame(const WorkerState& worker, int64_t task) {
  // A lost device answers at once. A next case that is slow must not keep this one from the
  // reports.
  constexpr double most_seconds = 2;
  return worker.last_kernel && worker.last_kernel->id == task &&
         worker.last_kernel->since.seconds() < most_seconds;
}

void Blame::close(PendingTask& pending) {
  std::vector<Outcome>& outcomes = pending.outcomes;
  for (const auto& failure : pending.suspected_of) {
    failure->claimed |= std::ranges::count(outcomes, failure->outcome.kind, &Outcome::kind) > 0;
    if (--failure->suspects > 0 || failure->claimed) continue;
    const auto passed = std::ranges::find_if(
        outcomes, [](const Outcome& outcome) { return !is_failure(outcome.status); });
    (passed == outcomes.end() ? outcomes.back() : *passed) = failure->outcome;
  }
}

}  // namespace test_ops
