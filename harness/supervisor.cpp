#include "harness/supervisor.hpp"

#include <fmt/core.h>
#include <poll.h>

#include "harness/host.hpp"
#include "harness/worker/chatter.hpp"

namespace test_ops {
namespace {

constexpr double least_start_seconds = 60;
constexpr size_t history_length = 32;
/// Results wait for the tasks before them. This bounds their memory while one task hangs.
constexpr size_t most_pending_samples = 1 << 17;

bool has_failure(const std::vector<Outcome>& outcomes, size_t from) {
  return std::any_of(outcomes.begin() + static_cast<ptrdiff_t>(from), outcomes.end(),
                     [](const Outcome& outcome) { return is_failure(outcome.status); });
}

}  // namespace

Supervisor::Supervisor(const BackendSpec& spec, const RunSettings& settings)
    : opening_{Role::serve, spec, settings}, memory_budget_(available_memory()) {
  // A sanitizer's findings can only be told apart if one task runs at a time.
  if (!settings.sanitizer.empty()) opening_.settings.jobs = 1;
  Worker& first = workers_.emplace_back(opening_);
  profile_ = decode_profile(
      first.process.await_ready(std::max(settings.timeout_seconds, least_start_seconds)));
  types_ = with_known_types(profile_.types);
  first.ready = true;
}

void Supervisor::run(const TaskSource& next, const TaskSink& finished) {
  admitted_ = 0;
  source_ended_ = false;
  bool wanted = true;
  while (wanted && stop_reason().empty()) {
    admit(next);
    if (pending_.empty()) break;
    dispatch();
    listen();
    wanted = deliver(finished);
  }
  if (pending_.empty()) return check_sanitizer_at_end();
  workers_.clear();
  waiting_.clear();
  // A stopped run keeps every verdict that it has reached.
  for (auto& [number, pending] : std::exchange(pending_, {})) {
    if (wanted && !pending.outcomes.empty()) wanted = finished(pending);
  }
}

void Supervisor::admit(const TaskSource& next) {
  const auto has_room = [&] {
    return pending_.empty() ||
           pending_.size() * pending_.rbegin()->second.task.draws.size() < most_pending_samples;
  };
  while (!source_ended_ && std::ssize(waiting_) < 4 * opening_.settings.jobs && has_room()) {
    std::optional<Task> task = next();
    source_ended_ = !task;
    if (source_ended_) return;
    Pending& pending = pending_[admitted_];
    pending.number = admitted_++;
    pending.task = std::move(*task);
    pending.memory = memory_need(pending.task);
    pending.alone = profile_.info.on_host && is_timed(pending.task.job);
    const auto storages = signature_of(pending.task.subject).storages;
    const auto foreign = std::ranges::find_if(storages, [&](const Storage& storage) {
      return std::ranges::count(types_, storage.layout.type) == 0;
    });
    if (foreign != storages.end()) {
      pending.outcomes.assign(
          pending.task.draws.size(),
          {.status = Status::unsupported, .reason = "no codec for " + foreign->layout.type.name});
    } else if (pending.memory > memory_budget_) {
      pending.outcomes.assign(
          pending.task.draws.size(),
          {.status = Status::skipped,
           .reason = fmt::format("needs {} MiB of host memory, and {} MiB are free",
                                 pending.memory >> 20, memory_budget_ >> 20)});
    } else {
      waiting_.push_back(pending.number);
    }
  }
}

Supervisor::Worker* Supervisor::worker_for(const Pending& pending) {
  int64_t memory = pending.memory;
  for (const Worker& worker : workers_) {
    for (const int64_t number : worker.tasks) {
      const Pending& running = pending_.at(number);
      memory += running.memory;
      if (pending.alone || running.alone || memory > memory_budget_) return nullptr;
    }
  }
  const size_t jobs = opening_.settings.jobs;
  const size_t most_workers = profile_.info.on_host ? jobs : 1;
  const auto idlest = std::ranges::min_element(
      workers_, {}, [](const Worker& worker) { return worker.tasks.size(); });
  if (workers_.empty() || (!idlest->tasks.empty() && workers_.size() < most_workers))
    return &workers_.emplace_back(opening_);
  // Each thread has its next tasks at hand, so that it does not wait for us.
  return idlest->tasks.size() < 3 * jobs / most_workers ? &*idlest : nullptr;
}

void Supervisor::dispatch() {
  while (!waiting_.empty()) {
    const Pending& pending = pending_.at(waiting_.front());
    Worker* worker = worker_for(pending);
    if (worker == nullptr) return;
    Task rest = pending.task;
    if (pending.batch_death) {
      rest.draws.resize(pending.suspect_end);
      rest.batch = 1;
    }
    rest.draws.erase(rest.draws.begin(), rest.draws.begin() + std::ssize(pending.outcomes));
    if (worker->tasks.empty()) worker->since_last_word = {};
    worker->tasks.push_back(pending.number);
    worker->process.channel().send(Json::array({pending.number, encode(rest)}));
    waiting_.pop_front();
  }
}

double Supervisor::patience(const Worker& worker) const {
  const double timeout = opening_.settings.timeout_seconds;
  if (!worker.ready) return std::max(timeout, least_start_seconds);
  if (worker.inside) return timeout;
  // Outside the backend, the reference of a huge case may take minutes.
  return worker.tasks.empty() ? INFINITY : std::max(10 * timeout, 1200.0);
}

void Supervisor::listen() {
  std::vector<pollfd> sockets;
  for (Worker& worker : workers_)
    sockets.push_back({worker.process.channel().descriptor(), POLLIN, 0});
  poll(sockets.data(), sockets.size(), pending_.begin()->second.complete() ? 0 : 20);
  auto socket = sockets.begin();
  workers_.remove_if([&](Worker& worker) {
    Channel& channel = worker.process.channel();
    const Channel::Read state =
        (socket++)->revents != 0 ? channel.read(false) : Channel::Read::nothing_yet;
    while (const auto message = channel.take()) handle(worker, *message);
    if (state == Channel::Read::data) return false;
    const bool timed_out =
        state != Channel::Read::closed && worker.since_last_word.seconds() > patience(worker);
    if (worker.since_last_word.seconds() > 0.1) limit_chatter(worker.process.chatter());
    if (state != Channel::Read::closed && !timed_out) return false;
    bury(worker, timed_out);
    return true;
  });
}

void Supervisor::handle(Worker& worker, const Json& message) {
  throw_if_refusal(message);
  const auto kind = message[0].get<Message>();
  // Other threads' results must not extend the time of a kernel that hangs.
  if (kind != Message::finished || !worker.inside) worker.since_last_word = {};
  if (kind == Message::ready) worker.ready = true;
  if (kind == Message::left) worker.inside.reset();
  if (kind == Message::finished) accept_outcomes(worker, message[1], message[2]);
  if (kind != Message::entering) return;
  const int64_t number = message[1];
  worker.inside = number;
  worker.samples_inside = message[2];
  const auto is_noted = [&](const auto& entry) { return entry.first == number; };
  if (std::ranges::any_of(worker.history, is_noted)) return;
  worker.history.emplace_back(number, pending_.at(number).task.subject);
  if (worker.history.size() > history_length) worker.history.pop_front();
}

void Supervisor::attach_history(const Worker& worker, Pending& pending) {
  if (!pending.earlier_cases.empty()) return;
  for (const auto& [number, subject] : worker.history) {
    if (number != pending.number) pending.earlier_cases.push_back(subject);
  }
}

void Supervisor::accept_outcomes(Worker& worker, int64_t number, const Json& outcomes) {
  Pending& pending = pending_.at(number);
  const size_t before = pending.outcomes.size();
  decode_outcomes(outcomes, pending.outcomes);
  if (has_failure(pending.outcomes, before)) attach_history(worker, pending);
  const bool batch_retried = pending.batch_death && pending.outcomes.size() == pending.suspect_end;
  if (batch_retried) {
    // A failure is never retried into a pass.
    if (!has_failure(pending.outcomes, pending.suspect_begin)) {
      Outcome& first = pending.outcomes[pending.suspect_begin] = *pending.batch_death;
      first.reason += fmt::format(", in a batch of {} samples that each pass alone",
                                  pending.suspect_end - pending.suspect_begin);
    }
    pending.batch_death.reset();
    if (!pending.complete()) waiting_.push_front(number);
  }
  if (batch_retried || pending.complete()) std::erase(worker.tasks, number);
}

Outcome Supervisor::death_of(Worker& worker, bool timed_out) const {
  const std::string end = worker.process.finish(timed_out ? 0 : 5);
  const std::string output = last_chatter(worker.process.chatter());
  if (!worker.ready)
    throw Unavailable(
        fmt::format("a fresh worker {} while starting: {}", timed_out ? "hung" : end, output));
  if (timed_out) {
    return {.status = Status::timeout,
            .kind = "timeout",
            .reason = fmt::format("no result within {} s", patience(worker)),
            .extra = {{"backend_output", output}}};
  }
  const std::string& tool = opening_.settings.sanitizer;
  if (const std::string findings = tool.empty() ? "" : sanitizer_findings(worker.process.chatter());
      !findings.empty()) {
    return {.status = Status::fail,
            .kind = "sanitizer",
            .reason = tool + " found an error",
            .extra = {{"backend_output", findings}}};
  }
  return {.status = Status::crash,
          .kind = "crash",
          .reason = "the worker " + end,
          .extra = {{"backend_output", output}}};
}

void Supervisor::blame(Worker& worker, Pending& pending, const Outcome& death) {
  attach_history(worker, pending);
  if (worker.inside && worker.samples_inside > 1) {
    pending.suspect_begin = pending.outcomes.size();
    pending.suspect_end = pending.suspect_begin + worker.samples_inside;
    pending.batch_death = death;
    return;
  }
  pending.outcomes.push_back(death);
  if (pending.outcomes.size() >= pending.suspect_end) pending.batch_death.reset();
}

void Supervisor::bury(Worker& worker, bool timed_out) {
  const Outcome death = death_of(worker, timed_out);
  const bool one_at_a_time = profile_.info.on_host || worker.tasks.size() == 1;
  if (worker.inside) {
    blame(worker, pending_.at(*worker.inside), death);
  } else if (one_at_a_time && !worker.tasks.empty()) {
    blame(worker, pending_.at(worker.tasks.front()), death);
  } else {
    for (const int64_t number : worker.tasks) pending_.at(number).alone = true;
  }
  for (const int64_t number : worker.tasks) {
    if (!pending_.at(number).complete()) waiting_.push_back(number);
  }
  std::ranges::sort(waiting_);
}

bool Supervisor::deliver(const TaskSink& finished) {
  while (!pending_.empty() && pending_.begin()->second.complete()) {
    if (!finished(pending_.extract(pending_.begin()).mapped())) return false;
  }
  return true;
}

void Supervisor::check_sanitizer_at_end() {
  if (opening_.settings.sanitizer.empty()) return;
  for (Worker& worker : std::exchange(workers_, {})) {
    worker.process.finish(20);
    const std::string findings = sanitizer_findings(worker.process.chatter());
    if (!findings.empty())
      throw std::runtime_error("compute-sanitizer reported after the last case:\n" + findings);
  }
}

}  // namespace test_ops
