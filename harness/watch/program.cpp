#include "harness/watch/program.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <sstream>

#include "backends/ggml/preloading.hpp"
#include "backends/ggml/watch/sockets.hpp"
#include "backends/system/system.hpp"
#include "harness/workers/processes/orphans.hpp"
#include "ops/require.hpp"
#include "seeds/run_seed.hpp"

namespace test_ops::watch {
namespace {

namespace fs = std::filesystem;

std::string find_program(const std::string& name) {
  const auto can_run = [](const fs::path& path) {
    std::error_code absent;
    return fs::is_regular_file(path, absent) && access(path.c_str(), X_OK) == 0;
  };
  const char* search_path = std::getenv("PATH");
  std::istringstream folders(
      name.find('/') == std::string::npos && search_path != nullptr ? search_path : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (can_run(fs::path(folder) / name)) return fs::path(folder) / name;
  }
  require(name.find('/') != std::string::npos && can_run(name),
          "cannot run '{}': there is no such program", name);
  return name;
}

}  // namespace

Program::Program(std::vector<std::string> command, const Orders& orders)
    : command_(std::move(command)),
      orders_(orders),
      path_(find_program(command_[0])),
      preload_(ggml::preload_entry("libtest-ops-watch.so")),
      socket_name_("test-ops-watch-" + seed_text(random_seed())),
      sockets_{{open_local_socket(), POLLIN, 0}} {
  const sockaddr_un address = local_address(socket_name_);
  if (bind(sockets_[0].fd, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(sockets_[0].fd, SOMAXCONN) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot open a socket for the program");
}

Program::~Program() {
  if (process_ > 0) kill_child(process_);
  for (const pollfd& entry : sockets_) close(entry.fd);
}

void Program::start() {
  std::vector<std::string> variables =
      ggml::environment_with(preload_, socket_variable, socket_name_);
  const std::vector<char*> arguments = ggml::word_pointers(command_);
  std::vector<char*> environment = ggml::word_pointers(variables);
  process_ = fork();
  if (process_ < 0)
    throw std::system_error(errno, std::generic_category(), "cannot start the program");
  if (process_ > 0) return spare_child(process_);
  die_with_parent();
  // A signal to our whole group would reach it twice, and a server takes the second as an order to
  // die at once. With a terminal it must stay in the group, to read from it.
  if (open("/dev/tty", O_RDONLY | O_CLOEXEC) < 0) setpgid(0, 0);
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_DFL);
  environ = environment.data();
  execvp(path_.c_str(), arguments.data());
  std::perror(path_.c_str());
  _exit(127);
}

void Program::admit() {
  const int connection = accept_own_user(sockets_[0].fd);
  if (connection < 0) return;
  if (send_all(connection, std::as_bytes(std::span(&orders_, 1)))) {
    sockets_.push_back({connection, POLLIN, 0});
  } else {
    close(connection);
  }
}

bool Program::hear(int socket, Listener& listener) {
  MessageKind kind{};
  if (!receive_message(socket, kind, body_)) return false;
  Reader reader(body_);
  std::string& library = libraries_[socket];
  Writer answer(MessageKind::answer);
  if (kind == MessageKind::greeting) {
    std::string problem;
    reader.list(library);
    reader.list(problem);
    listener.greeted(library, problem);
  } else if (kind == MessageKind::graph) {
    GraphStart start;
    reader(start);
    listener.graph_began(start);
  } else if (kind == MessageKind::check) {
    Check check;
    transfer_check(reader, check);
    listener.checked(library, std::move(check));
  } else if (kind == MessageKind::graph_end) {
    std::vector<Peak> peaks;
    reader.list(peaks);
    listener.graph_ended(peaks);
    answer.list(std::string());
  } else {
    Window window;
    transfer_window(reader, window);
    if (kind == MessageKind::question) {
      answer.list(listener.why_opaque(window));
    } else {
      listener.judge(library, std::move(window));
    }
  }
  // If it has gone, what it said before is still to be heard.
  if (kind == MessageKind::graph_end || kind == MessageKind::question)
    send_all(socket, answer.message());
  return true;
}

void Program::pass_on_stop() {
  constexpr double seconds_to_end = 5;
  // A terminal sends Ctrl-C to the program too, which may take it as something else than an end.
  if (stop_reason().empty() || was_stopped_by_ctrl_c()) return;
  const pid_t job = getpgid(process_) == process_ ? -process_ : process_;
  if (!stopping_) {
    stopping_.emplace();
    kill(job, stop_signal() != 0 ? stop_signal() : SIGTERM);
  } else if (stopping_->seconds() > seconds_to_end) {
    kill(job, SIGKILL);
  }
}

int Program::run(Listener& listener) {
  start();
  for (bool ended = false;;) {
    constexpr int milliseconds = 10;
    const int ready = poll(sockets_.data(), sockets_.size(), ended ? 0 : milliseconds);
    // What it said just before its end is still heard, but a process that it left behind is not.
    if (ended && ready == 0) break;
    std::erase_if(sockets_, [&](const pollfd& entry) {
      if (ready <= 0 || entry.fd == sockets_[0].fd || entry.revents == 0 ||
          hear(entry.fd, listener))
        return false;
      close(entry.fd);
      return true;
    });
    if (ready > 0 && sockets_[0].revents != 0) admit();
    listener.catch_up();
    pass_on_stop();
    siginfo_t state{};
    if (!ended && waitid(P_PID, process_, &state, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        state.si_pid != 0) {
      ended = true;
      for (const pollfd& entry : std::span(sockets_).subspan(1)) shutdown(entry.fd, SHUT_RD);
    }
  }
  const int status = kill_child(std::exchange(process_, 0));
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace test_ops::watch
