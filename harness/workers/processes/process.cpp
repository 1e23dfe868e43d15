#include "harness/workers/processes/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <sstream>
#include <thread>

#include "backends/system/system.hpp"
#include "harness/stop.hpp"
#include "harness/workers/processes/orphans.hpp"
#include "harness/workers/processes/output.hpp"
#include "harness/workers/worker.hpp"
#include "ops/require.hpp"
#include "reference/blas.hpp"

namespace test_ops {
namespace {

/// That of the virtual environment in which this program was installed, or else the PATH's.
std::string find_python() {
  const std::string beside = std::filesystem::path(program_path()).replace_filename("python3");
  return access(beside.c_str(), X_OK) == 0 ? beside : "python3";
}

std::vector<std::string> worker_command(const Opening& opening) {
  const std::string& tool = opening.settings.sanitizer;
  const bool sanitized = !tool.empty() && opening.role == Role::serve;
  std::vector<std::string> command;
  if (sanitized) {
    command = {find_sanitizer(),
               "--tool",
               tool,
               "--show-backtrace",
               "no",
               "--print-limit",
               "0",
               "--report-api-errors",
               "no",
               "--require-cuda-init",
               "no"};
  }
  if (opening.spec.kind == "python") {
    command.insert(command.end(), {find_python(), "-m", "test_ops.worker"});
  } else {
    // A rebuild during the run must not change the program that workers run.
    command.insert(command.end(),
                   {sanitized ? program_path() : running_program(), worker_argument});
  }
  return command;
}

[[noreturn]] void become_worker(const std::vector<char*>& arguments, int socket, int output) {
  // A group of its own keeps Ctrl-C from it, and lets us kill whatever it starts.
  setpgid(0, 0);
  die_with_parent();
  // Its orphans stay its own while it lives, so that another worker's end does not kill them.
  adopt_descendants();
  for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(socket, Channel::worker_descriptor);
  fcntl(Channel::worker_descriptor, F_SETFD, 0);
  // Only here, so that a watched program keeps its own environment.
  configure_blas_for_children();
  ask_for_large_pages_in_children();
  execvp(arguments[0], arguments.data());
  std::perror("cannot start a worker");
  _exit(127);
}

}  // namespace

std::string find_sanitizer() {
  const char* path = std::getenv("PATH");
  std::istringstream folders(std::string(path == nullptr ? "" : path) + ":/usr/local/cuda/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::string program = folder + "/compute-sanitizer";
    if (access(program.c_str(), X_OK) == 0) return program;
  }
  throw std::invalid_argument("compute-sanitizer, from the CUDA Toolkit, is not on the PATH");
}

WorkerProcess::WorkerProcess(const Opening& opening) : output_(create_output_file()) {
  std::vector<std::string> command = worker_command(opening);
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const std::array<int, 2> sockets = open_socket_pair();
  if (sockets[0] < 0 || (pid_ = fork()) < 0) {
    throw std::system_error(errno, std::generic_category(), "starting a worker");
  }
  if (pid_ == 0) become_worker(arguments, sockets[1], output_);
  setpgid(pid_, pid_);
  spare_child(pid_);
  close(sockets[1]);
  channel_ = std::make_unique<Channel>(sockets[0]);
  channel_->send(encode(opening));
}

WorkerProcess::~WorkerProcess() {
  if (pid_ > 0) finish(0);
  close(output_);
}

bool WorkerProcess::has_ended() const {
  siginfo_t end{};
  return waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid != 0;
}

void WorkerProcess::close_input() {
  shutdown(channel_->descriptor(), SHUT_WR);
}

WorkerEnd WorkerProcess::finish(double grace) {
  close_input();
  const Stopwatch waiting;
  while (waiting.seconds() < grace && !has_ended())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  kill(-pid_, SIGKILL);
  const int status = kill_child(std::exchange(pid_, -1));
  kill_orphans(Orphans::of_workers);
  if (!WIFSIGNALED(status)) return {fmt::format("exited with status {}", WEXITSTATUS(status))};
  const int signal = WTERMSIG(status);
  return {fmt::format("was killed by signal {} ({})", signal, strsignal(signal)), signal};
}

void throw_if_refusal(const Json& message) {
  if (message[0] == Message::bad_input) throw std::invalid_argument(message[1].get<std::string>());
  if (message[0] == Message::unavailable) throw Unavailable(message[1].get<std::string>());
}

Json WorkerProcess::await_ready(double seconds) {
  const Stopwatch waiting;
  for (;;) {
    if (const auto message = channel_->take()) {
      throw_if_refusal(*message);
      return (*message)[1];
    }
    if (!stop_reason().empty()) throw Unavailable(stop_reason() + " before it had started");
    if (waiting.seconds() > seconds)
      throw Unavailable(fmt::format("it did not start within {} s", seconds));
    pollfd readable{channel_->descriptor(), POLLIN, 0};
    poll(&readable, 1, 100);
    const bool ended = has_ended();
    const Channel::Read state = channel_->read(false);
    if (state == Channel::Read::closed || (ended && state != Channel::Read::data)) {
      const std::string end = finish(2).text;
      throw Unavailable(fmt::format("while starting, it {}: {}", end, last_output(output_)));
    }
  }
}

Json ask_worker(const Opening& opening) {
  return WorkerProcess(opening).await_ready(std::max(opening.settings.timeout_seconds, 60.0));
}

}  // namespace test_ops
