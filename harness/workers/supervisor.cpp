#include "harness/workers/supervisor.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <csignal>
#include <thread>

#include "backends/ggml/peer/opaque_case.hpp"
#include "backends/system/system.hpp"
#include "harness/workers/output.hpp"
#include "ops/memory/staging.hpp"

namespace test_ops {
namespace {

constexpr double least_start_seconds = 60;
/// Results wait for the tasks before them. This bounds their memory while one task hangs.
constexpr size_t most_pending_samples = 1 << 17;

/// The last that started a worker for a remote device.
Supervisor* server_client = nullptr;

int64_t workers_for(const BackendInfo& backend, const RunSettings& settings) {
  if (backend.on_host) return settings.jobs;
  if (settings.sanitizer.empty()) return 1;
  // Each has a context on the device, and the sanitizer's own memory.
  constexpr int64_t device_bytes_per_worker = int64_t{6} << 30;
  return std::clamp<int64_t>(backend.memory_bytes / device_bytes_per_worker, 1, settings.jobs);
}

/// Each holds a context, which a device with little memory cannot afford.
int64_t spares_for(const BackendInfo& backend, const Opening& opening) {
  if (backend.on_host || opening.spec.is_remote() || !opening.settings.sanitizer.empty()) return 0;
  return std::min<int64_t>(backend.memory_bytes / (int64_t{20} << 30), 3);
}

}  // namespace

Supervisor::Supervisor(const BackendSpec& spec, const RunSettings& settings)
    : opening_{Role::serve, spec, settings}, memory_budget_(available_memory()) {
  // A sanitizer's findings can only be told apart if its worker runs one task at a time.
  if (!settings.sanitizer.empty()) opening_.settings.jobs = 1;
  profile_ = decode_profile(spec.is_remote() ? start_remote_worker() : await_start(start_worker()));
  types_ = with_known_types(profile_.types);
  most_workers_ = workers_for(profile_.info, settings);
  most_spares_ = spares_for(profile_.info, opening_);
  threads_per_worker_ = profile_.info.on_host ? 1 : opening_.settings.jobs;
}

Supervisor::~Supervisor() {
  if (server_client == this) server_client = nullptr;
}

Supervisor::Worker& Supervisor::start_worker() {
  Worker& worker = workers_.emplace_back(opening_);
  worker.id = workers_started_++;
  return worker;
}

Supervisor::Worker& Supervisor::add_worker() {
  if (opening_.spec.is_remote()) {
    start_remote_worker();
  } else if (spares_.empty()) {
    start_worker();
  } else {
    workers_.splice(workers_.end(), spares_, spares_.begin());
  }
  return workers_.back();
}

void Supervisor::start_spares() {
  while (has_lost_worker_ && spares_.size() < most_spares_) {
    Worker& spare = spares_.emplace_back(opening_);
    spare.id = workers_started_++;
    spare.was_spare = true;
  }
}

Json Supervisor::await_start(Worker& worker) const {
  Json profile = worker.process.await_ready(seconds_allowed(worker));
  worker.ready = true;
  return profile;
}

/// A server takes one client at a time, and one that has died may be started again.
Json Supervisor::start_remote_worker() {
  static bool has_answered = false;
  if (Supervisor* other = std::exchange(server_client, this)) {
    for (const Worker& worker : std::exchange(other->workers_, {})) other->requeue(worker.tasks);
  }
  for (const Stopwatch waiting;; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    try {
      Json profile = await_start(start_worker());
      has_answered = true;
      return profile;
    } catch (const Unavailable& error) {
      workers_.clear();
      const double timeout = opening_.settings.timeout_seconds;
      if (!has_answered) throw;
      if (waiting.seconds() > timeout || !stop_reason().empty())
        throw Unavailable(
            fmt::format("the RPC server did not come back within {} s: {}", timeout, error.what()));
    }
  }
}

void Supervisor::do_without_spares() {
  spares_.clear();
  most_spares_ = 0;
}

void Supervisor::run_tasks(const TaskSource& next, const TaskSink& finished) {
  admitted_ = delivered_ = 0;
  source_ended_ = false;
  while (stop_reason().empty()) {
    try {
      admit(next);
      if (pending_.empty()) break;
      dispatch();
      listen();
    } catch (const std::exception&) {
      abandon(finished);
      throw;
    }
    if (deliver(finished)) continue;
    if (!pending_.empty()) abandon([](FinishedTask& /*unwanted*/) { return false; });
    break;
  }
  if (!pending_.empty()) abandon(finished);
  spares_.clear();
  if (!late_death_.empty()) throw std::runtime_error(std::exchange(late_death_, {}));
  check_sanitizer_at_end();
}

/// A run that ends early keeps every verdict that it has reached.
void Supervisor::abandon(const TaskSink& finished) {
  workers_.clear();
  waiting_.clear();
  PendingTasks unfinished = std::exchange(pending_, {});
  for (const auto& [number, id] : std::exchange(ids_by_number_, {})) {
    PendingTask& pending = unfinished.at(id);
    if (pending.batch_death) pending.outcomes.push_back(*pending.batch_death);
    if (pending.retry != Retry::none && is_failure(pending.first_try.status) &&
        !pending.batch_death)
      pending.outcomes.push_back(pending.first_try);
    if (pending.outcomes.empty()) continue;
    Blame::close(pending);
    if (!finished(pending)) return;
  }
}

void Supervisor::admit(const TaskSource& next) {
  const auto has_room = [&] {
    return !ids_by_number_.contains(delivered_) ||
           pending_.size() * pending_.rbegin()->second.task.draws.size() < most_pending_samples;
  };
  while (!source_ended_ && waiting_.size() < 4 * most_workers_ * threads_per_worker_ &&
         has_room()) {
    std::optional<Task> task = next();
    source_ended_ = !task;
    if (source_ended_) return;
    PendingTask& pending = pending_[next_id_];
    pending.id = next_id_++;
    pending.number = std::exchange(task->number, std::nullopt).value_or(admitted_);
    ++admitted_;
    ids_by_number_[pending.number] = pending.id;
    pending.task = std::move(*task);
    const Graph graph = graph_of(pending.task.subject);
    const bool runs = pending.task.job != Job::ask_support;
    pending.memory = memory_need(pending.task, profile_.info.on_host);
    if (runs && profile_.info.memory_bytes > 0)
      pending.device_memory = device_memory_need(graph) + margin_bytes(graph);
    pending.is_long = sample_cost(pending.task.subject) > long_task_cost;
    pending.alone = profile_.info.on_host && is_timed(pending.task.job);
    if (const std::optional<Outcome> refusal = refusal_of(pending, graph)) {
      pending.outcomes.assign(pending.task.draws.size(), *refusal);
    } else {
      waiting_.insert(pending.id);
    }
  }
}

std::optional<Outcome> Supervisor::refusal_of(const PendingTask& pending,
                                              const Graph& graph) const {
  const auto foreign = std::ranges::find_if(graph.storages, [&](const Storage& storage) {
    return std::ranges::count(types_, storage.layout.type) == 0;
  });
  if (foreign != graph.storages.end() && !ggml::peer::is_opaque(pending.task.subject))
    return Outcome{.status = Status::unsupported,
                   .reason = "no codec for " + foreign->layout.type.name};
  const int64_t bytes = graph.on_device().bytes();
  if (pending.device_memory > 0 && bytes > profile_.info.memory_bytes) {
    return Outcome{.status = Status::skipped,
                   .reason = fmt::format("its tensors need {} MiB, and the device has {} MiB",
                                         bytes >> 20, profile_.info.memory_bytes >> 20)};
  }
  if (pending.memory <= memory_budget_) return std::nullopt;
  return Outcome{.status = Status::skipped,
                 .reason = fmt::format("needs {} MiB of host memory, and {} MiB are free",
                                       pending.memory >> 20, memory_budget_ >> 20)};
}

Supervisor::Worker* Supervisor::worker_for(const PendingTask& pending) {
  int64_t memory = pending.memory;
  int64_t device_memory = pending.device_memory;
  for (const Worker& worker : workers_) {
    for (const int64_t id : worker.tasks) {
      const PendingTask& running = pending_.at(id);
      memory += running.memory;
      device_memory += running.device_memory;
      if (pending.alone || running.alone || memory > memory_budget_ ||
          device_memory > profile_.info.memory_bytes)
        return nullptr;
    }
  }
  if (Worker* chosen = worker_for_retry(pending)) return chosen;
  // Each thread has its next tasks at hand, so that it does not wait for us, but none waits behind
  // a long one.
  constexpr size_t places_per_thread = 3;
  const auto places_taken = [&](const Worker& worker) {
    size_t slots = 0;
    for (const int64_t id : worker.tasks) slots += pending_.at(id).is_long ? places_per_thread : 1;
    return slots;
  };
  const auto idlest = std::ranges::min_element(workers_, {}, places_taken);
  if (workers_.empty() || (!idlest->tasks.empty() && workers_.size() < most_workers_))
    return &add_worker();
  return places_taken(*idlest) < places_per_thread * threads_per_worker_ ? &*idlest : nullptr;
}

/// A retry runs alone, so every worker is idle.
Supervisor::Worker* Supervisor::worker_for_retry(const PendingTask& pending) {
  if (pending.retry == Retry::none) return nullptr;
  if (pending.retry == Retry::same_worker) {
    const auto same = std::ranges::find(workers_, pending.first_worker, &Worker::id);
    return same == workers_.end() ? nullptr : &*same;
  }
  // Any of them may hold the memory that was lacking.
  if (pending.first_try.status == Status::skipped) {
    workers_.clear();
    do_without_spares();
  }
  if (workers_.size() >= most_workers_) workers_.pop_back();
  return &add_worker();
}

void Supervisor::dispatch() {
  while (!waiting_.empty()) {
    PendingTask& pending = pending_.at(*waiting_.begin());
    const Task& task = pending.task;
    const bool may_skip = task.reason_to_skip && !pending.alone && !pending.batch_death;
    if (std::string reason = may_skip ? task.reason_to_skip(task, pending.outcomes) : "";
        !reason.empty()) {
      pending.outcomes.resize(task.draws.size(),
                              {.status = Status::skipped, .reason = std::move(reason)});
      waiting_.erase(waiting_.begin());
      continue;
    }
    Worker* worker = worker_for(pending);
    if (worker == nullptr) return;
    Task rest = pending.task;
    if (pending.batch_death) {
      rest.draws.resize(pending.suspect_end);
      rest.batch = 1;
    }
    rest.draws.erase(rest.draws.begin(), rest.draws.begin() + std::ssize(pending.outcomes));
    if (worker->tasks.empty()) worker->since_last_word = {};
    worker->tasks.push_back(pending.id);
    worker->process.channel().send(Json::array({pending.id, encode(rest)}));
    waiting_.erase(waiting_.begin());
  }
}

void Supervisor::requeue(const std::vector<int64_t>& tasks) {
  for (const int64_t id : tasks) {
    if (!pending_.at(id).complete()) waiting_.insert(id);
  }
}

double Supervisor::seconds_allowed(const Worker& worker) const {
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
  poll(sockets.data(), sockets.size(), can_deliver() ? 0 : 20);
  auto socket = sockets.begin();
  workers_.remove_if([&](Worker& worker) {
    if (attend_to(worker, (socket++)->revents != 0)) return false;
    has_lost_worker_ = true;
    requeue(worker.tasks);
    return true;
  });
}

bool Supervisor::attend_to(Worker& worker, bool readable) {
  Channel& channel = worker.process.channel();
  const double silence = worker.since_last_word.seconds();
  // A child of the worker may keep the socket open, so the process is watched too.
  const bool ended = !readable && silence > 0.02 && worker.process.has_ended();
  const Channel::Read state = readable || ended ? channel.read(false) : Channel::Read::nothing_yet;
  try {
    while (const auto message = channel.take()) {
      if (!handle(worker, *message)) return false;
    }
  } catch (const Channel::Corrupt&) {
    handle_loss(worker, Loss::corrupt_channel);
    return false;
  }
  if (state == Channel::Read::data) return true;
  if (silence > 0.1) limit_output(worker.process.output());
  const bool gone = ended || state == Channel::Read::closed;
  if (!gone && worker.since_last_word.seconds() <= seconds_allowed(worker)) return true;
  handle_loss(worker, gone ? Loss::ended : Loss::timed_out);
  return false;
}

bool Supervisor::handle(Worker& worker, const Json& message) {
  const auto kind = message[0].get<Message>();
  // A device may take only one process at a time.
  if (worker.was_spare && kind == Message::unavailable) {
    do_without_spares();
    return false;
  }
  throw_if_refusal(message);
  // Other threads' results must not extend the time of a kernel that hangs.
  if (kind != Message::finished || !worker.inside) worker.since_last_word = {};
  if (kind == Message::ready) {
    worker.ready = true;
    start_spares();
  }
  if (kind == Message::entering) blame_.entered(worker, message[1], message[2]);
  if (kind == Message::left) blame_.left(worker, message[1]);
  if (kind != Message::finished) return true;
  const int64_t id = message[1];
  const Blame::Next next = blame_.finished(worker, id, decode_outcomes(message[2]));
  if (next != Blame::Next::go_on) requeue({id});
  return next != Blame::Next::replace_worker;
}

void Supervisor::handle_loss(Worker& worker, Loss loss) {
  const double seconds = worker.since_last_word.seconds();
  const WorkerEnd end = worker.process.finish(loss == Loss::ended ? 5 : 0);
  // The signal that stops the run may have been sent to the workers too.
  if (stop_signal() != 0) return;
  const std::string output = last_output(worker.process.output());
  if (!worker.ready && worker.was_spare) return do_without_spares();
  if (!worker.ready) {
    throw Unavailable(fmt::format("a fresh worker {} while starting: {}",
                                  loss == Loss::timed_out ? "hung" : end.text, output));
  }
  Outcome death = {.status = Status::crash,
                   .seconds = seconds,
                   .kind = "crash",
                   .reason = "the worker " + end.text,
                   .extra = {{"backend_output", output}}};
  const std::string& tool = opening_.settings.sanitizer;
  const std::string findings = tool.empty() ? "" : sanitizer_findings(worker.process.output());
  if (loss == Loss::timed_out) {
    death.status = Status::timeout;
    death.kind = "timeout";
    death.reason = fmt::format("no result within {} s", seconds_allowed(worker));
  } else if (loss == Loss::corrupt_channel) {
    death.reason = Channel::Corrupt().what();
  } else if (!findings.empty()) {
    death = sanitizer_outcome(tool, findings);
  } else if (opening_.spec.is_remote() && worker.inside) {
    death.reason = lost_server_reason;
  }
  // SIGKILL is how the system answers a lack of memory.
  const bool may_be_crowding = loss == Loss::ended && end.signal == SIGKILL;
  if (!blame_.died(worker, death, profile_.info.on_host || !tool.empty(), may_be_crowding))
    late_death_ = fmt::format("between cases, {}: {}", death.reason, output);
}

bool Supervisor::can_deliver() const {
  const auto next = ids_by_number_.find(delivered_);
  if (next == ids_by_number_.end()) return false;
  const PendingTask& first = pending_.at(next->second);
  return first.complete() && first.awaited_retries == 0 &&
         std::ranges::none_of(workers_, [&](const Worker& worker) {
           return (!worker.tasks.empty() || !waiting_.empty()) &&
                  Blame::may_yet_blame(worker, first.id);
         });
}

bool Supervisor::deliver(const TaskSink& finished) {
  while (can_deliver()) {
    auto first = pending_.extract(ids_by_number_.extract(delivered_++).mapped());
    Blame::close(first.mapped());
    if (!finished(first.mapped())) return false;
  }
  return true;
}

void Supervisor::check_sanitizer_at_end() {
  if (opening_.settings.sanitizer.empty()) return;
  for (Worker& worker : workers_) worker.process.close_input();
  for (Worker& worker : std::exchange(workers_, {})) {
    worker.process.finish(20);
    const std::string findings = sanitizer_findings(worker.process.output());
    if (!findings.empty())
      throw std::runtime_error("compute-sanitizer reported after the last case:\n" + findings);
  }
}

}  // namespace test_ops
