#include "harness/workers/worker.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <thread>

#include "backends/system/system.hpp"
#include "harness/samples/evaluator.hpp"
#include "harness/search/failure.hpp"
#include "harness/workers/processes/channel.hpp"
#include "harness/workers/processes/output.hpp"
#include "harness/workers/protocol.hpp"
#include "ops/cases/case_text.hpp"

namespace test_ops {
namespace {

/// Exits without destructors, which a wedged backend could hang in.
Json receive_or_exit(Channel& channel) {
  for (;;) {
    if (auto message = channel.take()) return std::move(*message);
    if (channel.read(true) == Channel::Read::closed) _exit(0);
  }
}

void send_or_exit(Channel& channel, const Json& message) {
  if (channel.send(message)) return;
  std::fputs("the backend closed a descriptor that is not its own\n", stderr);
  _exit(1);
}

/// Moves the channel away from the low numbers that a backend's stale descriptor would have, and
/// keeps it from the backend's children, which could otherwise answer in the worker's name.
int take_channel_descriptor() {
  static const int descriptor = fcntl(Channel::worker_descriptor, F_DUPFD_CLOEXEC, 60);
  close(Channel::worker_descriptor);
  pthread_atfork(nullptr, nullptr, [] { close(descriptor); });
  return descriptor;
}

class Reporter final : public TaskObserver {
 public:
  Reporter(Channel& channel, int64_t task, bool sanitized)
      : channel_(channel), task_(task), sanitized_(sanitized) {}

  void entering(int64_t samples) override {
    if (!sanitized_) clear_output(STDERR_FILENO);
    send_or_exit(channel_, Json::array({Message::entering, task_, samples}));
  }

  std::string left(bool with_error) override {
    send_or_exit(channel_, Json::array({Message::left, with_error}));
    if (!sanitized_) return {};
    // The sanitizer prints from a process of its own, a moment later.
    std::this_thread::sleep_for(std::chrono::milliseconds(3));
    std::string findings = sanitizer_findings(STDERR_FILENO);
    if (!findings.empty()) {
      wait_for_quiet(STDERR_FILENO);
      findings = sanitizer_findings(STDERR_FILENO);
      clear_output(STDERR_FILENO);
    }
    return findings;
  }

  void finished(std::vector<Outcome> outcomes) override {
    send_or_exit(channel_, Json::array({Message::finished, task_, encode(outcomes)}));
  }

 private:
  Channel& channel_;
  int64_t task_;
  bool sanitized_;
};

/// Tells the program why, and ends the worker, if `action` meets bad input or a missing device.
template <typename Action>
void reporting_refusals(Channel& channel, Action action) {
  try {
    return action();
  } catch (const std::invalid_argument& error) {
    channel.send(Json::array({Message::bad_input, error.what()}));
  } catch (const Unavailable& error) {
    channel.send(Json::array({Message::unavailable, error.what()}));
  }
  _exit(1);
}

class Server {
 public:
  Server(Channel& channel, const Opening& opening, const BackendOpener& open)
      : channel_(channel),
        opening_(opening),
        evaluator_(opening.spec, opening.settings, open),
        types_(with_known_types(evaluator_.profile().types)) {}

  /// This thread only reads, so that it sees the channel close even when every other one hangs.
  [[noreturn]] void serve() {
    if (evaluator_.threads() == 1) use_one_heap();
    for (int i = 0; i < evaluator_.threads(); ++i) {
      std::thread([this] { reporting_refusals(channel_, [this] { work(); }); }).detach();
    }
    send_or_exit(channel_, Json::array({Message::ready, encode(evaluator_.profile())}));
    for (;;) {
      Json message = receive_or_exit(channel_);
      const std::lock_guard lock(mutex_);
      queue_.push_back(std::move(message));
      wake_.notify_one();
    }
  }

 private:
  void work() {
    for (;;) {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [this] { return !queue_.empty(); });
      const Json message = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      Reporter reporter(channel_, message[0], !opening_.settings.sanitizer.empty());
      const Task task = decode_task(message[1], types_);
      evaluator_.run(task, reporter);
      if (memory_need(task, on_host_) > kept_memory_) release_freed_memory(kept_memory_);
    }
  }

  Channel& channel_;
  const Opening& opening_;
  Evaluator evaluator_;
  Types types_;
  bool on_host_ = evaluator_.profile().info.on_host;
  /// All workers together keep a quarter of what the host has.
  int64_t kept_memory_ = available_memory() / 4 / (on_host_ ? opening_.settings.jobs : 1);
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Json> queue_;
};

Json answer(const Opening& opening) {
  const RunSettings& settings = opening.settings;
  if (opening.role == Role::list_devices) return device_names(opening.spec.kind, settings.backend);
  const FoundCases found = opening.role == Role::list_model_cases
                               ? cases_of_model(settings.model_path, settings.backend)
                               : cases_of_graph_file(opening.spec.device, settings.backend);
  std::vector<std::string> texts;
  for (const Case& subject : found.cases) texts.push_back(case_text(subject));
  return {{"cases", texts}, {"left_out", found.left_out}};
}

}  // namespace

void worker_main(const BackendOpener& open) {
  // Crashes are routine here: leave no core files, and let ggml start no debugger.
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  setenv("GGML_NO_BACKTRACE", "1", 0);
  std::setvbuf(stdout, nullptr, _IONBF, 0);

  Channel channel(take_channel_descriptor());
  Opening opening = decode_opening(receive_or_exit(channel));
  // Every case allocates the same few large buffers again, and fresh pages are slow to get.
  keep_freed_memory();
  opening.settings.backend.may_survive_aborts = opening.settings.sanitizer.empty();
  opening.settings.backend.separate_tensors = !opening.settings.sanitizer.empty();
  // It outlives the handler below, since its threads may be running.
  std::optional<Server> server;
  try {
    reporting_refusals(channel, [&] {
      if (opening.role == Role::serve) server.emplace(channel, opening, open).serve();
      channel.send(Json::array({Message::ready, answer(opening)}));
    });
  } catch (const std::exception& error) {
    channel.send(Json::array({Message::unavailable, error_text(error)}));
  }
  _exit(0);
}

}  // namespace test_ops
