#include "harness/workers/supervisor.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <csignal>

#include "backends/ggml/peer/opaque_case.hpp"
#include "backends/system/system.hpp"
#include "harness/workers/processes/output.hpp"
#include "ops/memory/staging.hpp"

namespace test_ops {
namespace {

/// Results wait for the tasks before them. This bounds their memory while one task hangs.
constexpr size_t most_pending_samples = 1 << 17;

/// As opposed to ggml's RPC client, which aborts when its server is gone.
bool died_by_itself(const WorkerEnd& end, const std::string& output) {
  return (end.signal == SIGABRT || end.signal == SIGSEGV) &&
         output.find("ggml-rpc") == std::string::npos;
}

}  // namespace

Supervisor::Supervisor(const BackendSpec& spec, const RunSettings& settings)
    : pool_(spec, settings, std::bind_front(&Supervisor::requeue, this)),
      types_(with_known_types(pool_.profile().types)),
      memory_budget_(available_memory()),
      jobs_(settings.jobs) {}

void Supervisor::run_tasks(const TaskSource& next, const TaskSink& finished) {
  admitted_ = delivered_ = 0;
  source_ended_ = false;
  while (stop_reason().empty()) {
    try {
      admit(next);
      if (pending_.empty()) break;
      dispatch(waiting_);
      dispatch(set_aside_);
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
  pool_.end_spares();
  if (!late_death_.empty()) throw std::runtime_error(std::exchange(late_death_, {}));
  check_sanitizer_at_end();
}

/// A run that ends early keeps every verdict that it has reached.
void Supervisor::abandon(const TaskSink& finished) {
  pool_.workers.clear();
  waiting_.clear();
  set_aside_.clear();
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
  while (!source_ended_ && waiting_.size() < 4 * jobs_ && has_room()) {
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
    pending.memory = memory_need(pending.task, info().on_host);
    if (runs && info().memory_bytes > 0)
      pending.device_memory = device_memory_need(graph) + margin_bytes(graph);
    pending.is_long = sample_cost(pending.task.subject) > long_task_cost;
    pending.alone = info().on_host && is_timed(pending.task.job);
    if (const std::optional<Outcome> refusal = refusal_of(pending, graph)) {
      pending.outcomes.assign(pending.task.draws.size(), *refusal);
    } else {
      enqueue(pending);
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
  if (pending.device_memory > 0 && bytes > info().memory_bytes) {
    return Outcome{.status = Status::skipped,
                   .reason = fmt::format("its tensors need {} MiB, and the device has {} MiB",
                                         bytes >> 20, info().memory_bytes >> 20)};
  }
  if (pending.memory <= memory_budget_) return std::nullopt;
  return Outcome{.status = Status::skipped,
                 .reason = fmt::format("needs {} MiB of host memory, and {} MiB are free",
                                       pending.memory >> 20, memory_budget_ >> 20)};
}

void Supervisor::enqueue(const PendingTask& pending) {
  // The first worker may hold most of the device's memory.
  const bool is_set_aside = pending.task.may_be_fatal && pool_.can_spare_a_worker() &&
                            !pending.alone && pending.device_memory < info().memory_bytes / 16;
  (is_set_aside ? set_aside_ : waiting_).insert(pending.id);
}

bool Supervisor::has_memory_for(const PendingTask& pending) const {
  const auto is_wide = [](const PendingTask& one) {
    return one.device_memory > 0 && one.task.subject.arrangement.has_wide_offsets();
  };
  int64_t memory = pending.memory;
  int64_t device_memory = pending.device_memory;
  for (const Worker& worker : pool_.workers) {
    for (const int64_t id : worker.tasks) {
      const PendingTask& running = pending_.at(id);
      memory += running.memory;
      device_memory += running.device_memory;
      // One after another, wide tasks use the same buffers.
      if (pending.alone || running.alone || memory > memory_budget_ ||
          device_memory > info().memory_bytes || (is_wide(pending) && is_wide(running)))
        return false;
    }
  }
  return true;
}

Worker* Supervisor::worker_for(const PendingTask& pending) {
  if (!has_memory_for(pending)) return nullptr;
  if (set_aside_.contains(pending.id) && pool_.can_spare_a_worker()) {
    const bool another_is_due = !waiting_.empty() && pending_.at(*waiting_.begin()).alone;
    return another_is_due ? nullptr : pool_.expendable();
  }
  if (Worker* chosen = worker_for_retry(pending)) return chosen;
  return pool_.with_room([&](int64_t id) { return pending_.at(id).is_long; });
}

/// A retry runs alone, so every worker is idle. Any of them may hold the memory that was lacking.
Worker* Supervisor::worker_for_retry(const PendingTask& pending) {
  if (pending.retry == Retry::none) return nullptr;
  if (pending.retry == Retry::same_worker) {
    const auto same = std::ranges::find(pool_.workers, pending.first_worker, &Worker::id);
    if (same == pool_.workers.end()) return nullptr;
    if (!info().on_host) pool_.keep_only(&*same);
    return &*same;
  }
  if (pending.first_try.status == Status::skipped) {
    pool_.keep_only(nullptr);
    pool_.do_without_spares();
  }
  return &pool_.fresh();
}

void Supervisor::dispatch(std::set<int64_t>& queue) {
  while (!queue.empty()) {
    PendingTask& pending = pending_.at(*queue.begin());
    const Task& task = pending.task;
    // First, since asking whether to skip is too slow for each turn of the loop.
    Worker* worker = worker_for(pending);
    if (worker == nullptr) return;
    const bool may_skip = task.reason_to_skip && !pending.alone && !pending.batch_death;
    if (std::string reason = may_skip ? task.reason_to_skip(task, pending.outcomes) : "";
        !reason.empty()) {
      pending.outcomes.resize(task.draws.size(),
                              {.status = Status::skipped, .reason = std::move(reason)});
      queue.erase(queue.begin());
      continue;
    }
    Task rest = pending.task;
    if (pending.batch_death) {
      rest.draws.resize(pending.suspect_end);
      rest.batch = 1;
    }
    rest.draws.erase(rest.draws.begin(), rest.draws.begin() + std::ssize(pending.outcomes));
    if (worker->tasks.empty()) worker->since_last_word = {};
    worker->tasks.push_back(pending.id);
    worker->process.channel().send(Json::array({pending.id, encode(rest)}));
    queue.erase(queue.begin());
  }
}

void Supervisor::requeue(const std::vector<int64_t>& tasks) {
  for (const int64_t id : tasks) {
    if (!pending_.at(id).complete()) enqueue(pending_.at(id));
  }
}

void Supervisor::listen() {
  std::vector<pollfd> sockets;
  for (Worker& worker : pool_.workers)
    sockets.push_back({worker.process.channel().descriptor(), POLLIN, 0});
  poll(sockets.data(), sockets.size(), can_deliver() ? 0 : 20);
  auto socket = sockets.begin();
  pool_.workers.remove_if([&](Worker& worker) {
    if (attend_to(worker, (socket++)->revents != 0)) return false;
    pool_.note_loss();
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
  if (!gone && worker.since_last_word.seconds() <= pool_.seconds_allowed(worker)) return true;
  handle_loss(worker, gone ? Loss::ended : Loss::timed_out);
  return false;
}

bool Supervisor::handle(Worker& worker, const Json& message) {
  const auto kind = message[0].get<Message>();
  // A device may take only one process at a time.
  if (worker.was_spare && kind == Message::unavailable) {
    pool_.do_without_spares();
    return false;
  }
  throw_if_refusal(message);
  // Other threads' results must not extend the time of a kernel that hangs.
  if (kind != Message::finished || !worker.inside) worker.since_last_word = {};
  if (kind == Message::ready) pool_.note_ready(worker);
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
  if (!worker.ready && worker.was_spare) return pool_.do_without_spares();
  if (!worker.ready) {
    throw Unavailable(fmt::format("a fresh worker {} while starting: {}",
                                  loss == Loss::timed_out ? "hung" : end.text, output));
  }
  Outcome death = {.status = Status::crash,
                   .seconds = seconds,
                   .kind = "crash",
                   .reason = "the worker " + end.text,
                   .extra = {{"backend_output", output}}};
  const std::string& tool = settings().sanitizer;
  const std::string findings = tool.empty() ? "" : sanitizer_findings(worker.process.output());
  if (loss == Loss::timed_out) {
    death.status = Status::timeout;
    death.kind = "timeout";
    death.reason = fmt::format("no result within {} s", pool_.seconds_allowed(worker));
  } else if (loss == Loss::corrupt_channel) {
    death.reason = Channel::Corrupt().what();
  } else if (!findings.empty()) {
    death = sanitizer_outcome(tool, findings);
  } else if (pool_.opening().spec.is_remote() && worker.inside && !died_by_itself(end, output)) {
    death.reason = lost_server_reason;
  }
  // SIGKILL is how the system answers a lack of memory.
  const bool may_be_crowding = loss == Loss::ended && end.signal == SIGKILL;
  if (!blame_.died(worker, death, info().on_host || !tool.empty(), may_be_crowding))
    late_death_ = fmt::format("between cases, {}: {}", death.reason, output);
}

bool Supervisor::can_deliver() const {
  const auto next = ids_by_number_.find(delivered_);
  if (next == ids_by_number_.end()) return false;
  const PendingTask& first = pending_.at(next->second);
  return first.complete() && first.awaited_retries == 0 &&
         std::ranges::none_of(pool_.workers, [&](const Worker& worker) {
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
  if (settings().sanitizer.empty()) return;
  for (Worker& worker : pool_.workers) worker.process.close_input();
  for (Worker& worker : std::exchange(pool_.workers, {})) {
    worker.process.finish(20);
    const std::string findings = sanitizer_findings(worker.process.output());
    if (!findings.empty())
      throw std::runtime_error("compute-sanitizer reported after the last case:\n" + findings);
  }
}

}  // namespace test_ops
