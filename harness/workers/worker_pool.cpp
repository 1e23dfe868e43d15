#include "harness/workers/worker_pool.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <thread>

#include "harness/stop.hpp"

namespace test_ops {
namespace {

/// The last that started a worker for a remote device.
WorkerPool* server_client = nullptr;

bool has_one_thread_each(const BackendInfo& backend, const RunSettings& settings) {
  return backend.on_host || !settings.sanitizer.empty();
}

/// Each holds a context, which a device with little memory cannot afford.
int64_t spares_for(const BackendInfo& backend, const Opening& opening) {
  if (has_one_thread_each(backend, opening.settings) || opening.spec.is_remote()) return 0;
  return std::min<int64_t>(backend.memory_bytes / (int64_t{20} << 30), 3);
}

int64_t workers_for(const BackendInfo& backend, const Opening& opening, int64_t jobs) {
  if (backend.on_host) return jobs;
  // Processes take turns on a GPU, which makes each wait for a small kernel 50 times as long.
  if (opening.settings.sanitizer.empty()) return 1;
  // Each has a context on the device, and the sanitizer's own memory.
  constexpr int64_t device_bytes_per_worker = int64_t{6} << 30;
  return std::clamp<int64_t>(backend.memory_bytes / device_bytes_per_worker, 1, jobs);
}

}  // namespace

WorkerPool::WorkerPool(const BackendSpec& spec, const RunSettings& settings,
                       std::function<void(const std::vector<int64_t>&)> requeue)
    : opening_{Role::serve, spec, settings}, requeue_(std::move(requeue)) {
  // A sanitizer's findings can only be told apart if its worker runs one task at a time.
  if (!settings.sanitizer.empty()) opening_.settings.jobs = 1;
  try {
    profile_ = decode_profile(spec.is_remote() ? start_remote() : await_start(start(workers)));
  } catch (const std::exception&) {
    if (server_client == this) server_client = nullptr;
    throw;
  }
  most_workers_ = workers_for(profile_.info, opening_, settings.jobs);
  most_spares_ = spares_for(profile_.info, opening_);
}

WorkerPool::~WorkerPool() {
  if (server_client == this) server_client = nullptr;
}

double WorkerPool::seconds_allowed(const Worker& worker) const {
  constexpr double least_start_seconds = 60;
  const double timeout = opening_.settings.timeout_seconds;
  if (!worker.ready) return std::max(timeout, least_start_seconds);
  if (worker.inside) return timeout;
  // Outside the backend, the reference of a huge case may take minutes.
  return worker.tasks.empty() ? INFINITY : std::max(10 * timeout, 1200.0);
}

Worker* WorkerPool::with_room(const std::function<bool(int64_t)>& is_long) {
  // Each thread has its next tasks at hand, so that it does not wait for us, but none waits behind
  // a long one.
  constexpr size_t slots_per_thread = 3;
  const auto slots_taken = [&](const Worker& worker) {
    size_t slots = 0;
    for (const int64_t id : worker.tasks) slots += is_long(id) ? slots_per_thread : 1;
    return slots;
  };
  const auto idlest = std::ranges::min_element(workers, {}, [&](const Worker& worker) {
    return worker.is_expendable ? SIZE_MAX : slots_taken(worker);
  });
  if (idlest == workers.end() || idlest->is_expendable) return &add();
  if (workers.size() < most_workers_ && !idlest->tasks.empty()) return &add();
  const size_t threads =
      has_one_thread_each(profile_.info, opening_.settings) ? 1 : opening_.settings.jobs;
  return slots_taken(*idlest) < slots_per_thread * threads ? &*idlest : nullptr;
}

Worker* WorkerPool::expendable() {
  const auto found = std::ranges::find_if(workers, &Worker::is_expendable);
  if (found != workers.end()) return found->tasks.empty() ? &*found : nullptr;
  wants_spares_ = true;
  start_spares();
  if (!has_ready_spare()) return nullptr;
  add().is_expendable = true;
  return &workers.back();
}

Worker& WorkerPool::fresh() {
  while (workers.size() >= most_workers_) workers.pop_back();
  return add();
}

void WorkerPool::keep_only(const Worker* kept) {
  workers.remove_if([&](const Worker& worker) { return &worker != kept; });
  spares_.clear();
}

void WorkerPool::note_ready(Worker& worker) {
  worker.ready = true;
  start_spares();
}

void WorkerPool::do_without_spares() {
  spares_.clear();
  most_spares_ = 0;
}

Worker& WorkerPool::start(std::list<Worker>& among) {
  Worker& worker = among.emplace_back(opening_);
  worker.id = started_++;
  return worker;
}

Worker& WorkerPool::add() {
  if (opening_.spec.is_remote()) {
    start_remote();
  } else if (spares_.empty()) {
    start(workers);
  } else {
    workers.splice(workers.end(), spares_, spares_.begin());
  }
  return workers.back();
}

void WorkerPool::start_spares() {
  while (wants_spares_ && spares_.size() < most_spares_) start(spares_).was_spare = true;
}

bool WorkerPool::has_ready_spare() {
  if (spares_.empty()) return false;
  pollfd socket{spares_.front().process.channel().descriptor(), POLLIN, 0};
  return poll(&socket, 1, 0) > 0;
}

Json WorkerPool::await_start(Worker& worker) const {
  Json profile = worker.process.await_ready(seconds_allowed(worker));
  worker.ready = true;
  return profile;
}

/// A server takes one client at a time, and one that has died may be started again.
Json WorkerPool::start_remote() {
  static bool has_answered = false;
  if (WorkerPool* other = std::exchange(server_client, this)) {
    for (const Worker& worker : std::exchange(other->workers, {})) other->requeue_(worker.tasks);
  }
  for (const Stopwatch waiting;; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    try {
      Json profile = await_start(start(workers));
      has_answered = true;
      return profile;
    } catch (const Unavailable& error) {
      workers.clear();
      const double timeout = opening_.settings.timeout_seconds;
      if (!has_answered) throw;
      if (waiting.seconds() > timeout || !stop_reason().empty())
        throw Unavailable(
            fmt::format("the RPC server did not come back within {} s: {}", timeout, error.what()));
    }
  }
}

}  // namespace test_ops
