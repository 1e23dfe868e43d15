#include "backends/ggml/peer/program_run.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <functional>
#include <optional>
#include <thread>

#include "backends/ggml/preloading.hpp"
#include "backends/system/system.hpp"
#include "ops/cases/field.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml::peer {
namespace {

class MemoryFile {
 public:
  MemoryFile() : descriptor_(open_memory_file()) {
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category(), "--tests-from");
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  size_t size() const { return lseek(descriptor_, 0, SEEK_END); }

  void append(ProgramRun::Bytes bytes) const {
    for (ssize_t done = 0; !bytes.empty(); bytes = bytes.subspan(done)) {
      done = write(descriptor_, bytes.data(), bytes.size());
      if (done < 0) throw std::bad_alloc();
    }
  }

  std::string contents() const {
    std::string all(size(), '\0');
    for (size_t done = 0; done < all.size();) {
      const ssize_t more =
          pread(descriptor_, &all[done], all.size() - done, static_cast<off_t>(done));
      if (more <= 0) throw std::system_error(errno, std::generic_category(), "--tests-from");
      done += more;
    }
    return all;
  }

 private:
  int descriptor_;
};

pid_t spawn(const std::string& program, const MemoryFile& shared, const MemoryFile& output,
            const MemoryFile& errors) {
  static const std::string preload = preload_entry("libtest-ops-peer.so");
  std::vector<std::string> words = {program, "test", "-b", "CPU"};
  std::vector<std::string> variables =
      environment_with(preload, file_variable, shared_path_of(shared.descriptor()));
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, errors.descriptor(), STDERR_FILENO);
  pid_t process = 0;
  const int error = posix_spawn(&process, program.c_str(), &files, nullptr,
                                word_pointers(words).data(), word_pointers(variables).data());
  posix_spawn_file_actions_destroy(&files);
  require(error == 0, "cannot run '{}': {}", program, std::strerror(error));
  return process;
}

/// Kills it when `is_late(seconds)`. Gives its status as waitpid does, or none if it was late.
std::optional<int> await_end(pid_t process, const std::function<bool(double)>& is_late) {
  const auto start = std::chrono::steady_clock::now();
  int status = 0;
  while (waitpid(process, &status, WNOHANG) == 0) {
    if (is_late(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count())) {
      kill(process, SIGKILL);
      waitpid(process, &status, 0);
      return std::nullopt;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return status;
}

std::string ending_text(std::optional<int> status, std::string_view errors) {
  constexpr size_t most_quoted = 400;
  const std::string how = !status ? "did not end in time"
                          : WIFSIGNALED(*status)
                              ? fmt::format("was killed by signal {} ({})", WTERMSIG(*status),
                                            strsignal(WTERMSIG(*status)))
                              : fmt::format("exited with status {}", WEXITSTATUS(*status));
  errors = trimmed(errors.substr(errors.size() - std::min(errors.size(), most_quoted)));
  return errors.empty() ? how : fmt::format("{}: {}", how, errors);
}

}  // namespace

ProgramRun::ProgramRun(const std::string& program, const Orders& orders, double most_seconds,
                       const std::vector<Bytes>& memory) {
  const MemoryFile shared;
  const MemoryFile output;
  const MemoryFile errors;
  shared.append(std::as_bytes(std::span(&orders, 1)));
  for (const Bytes bytes : memory) shared.append(bytes);
  answer_start_ = shared.size();

  // A program that no loader starts takes no library, and would run all its tests.
  constexpr double seconds_to_greet = 10;
  const std::optional<int> status =
      await_end(spawn(program, shared, output, errors), [&](double seconds) {
        return seconds > most_seconds ||
               (seconds > seconds_to_greet && shared.size() == answer_start_);
      });
  written_ = shared.contents();
  printed_ = output.contents();
  has_exited_ = status && WIFEXITED(*status);
  ending_ = ending_text(status, errors.contents());

  const std::vector<Answer> library = answers(Part::library);
  constexpr int loader_failed = 127;
  require(!library.empty() || !has_exited_ || WEXITSTATUS(status.value()) != loader_failed,
          "'{}' {}", program, ending_);
  require(!library.empty() && !library[0].bytes.empty(),
          "'{}' loads no shared ggml; give a test-backend-ops that was built with "
          "-DBUILD_SHARED_LIBS=ON",
          program);
  for (const Answer& problem : answers(Part::problem))
    require(false, "the ggml of '{}' cannot be read: {}", program, problem.text());
}

std::vector<ProgramRun::Answer> ProgramRun::answers(Part part) const {
  std::vector<Answer> found;
  Bytes rest = std::as_bytes(std::span(written_)).subspan(answer_start_);
  while (rest.size() >= sizeof(Head)) {
    const auto head = load<Head>(rest.data());
    rest = rest.subspan(sizeof head);
    // The program died while it wrote this.
    if (head.bytes > rest.size()) break;
    if (head.part == part)
      found.push_back({rest.first(head.bytes),
                       printed().substr(std::min<size_t>(head.printed, printed_.size()))});
    rest = rest.subspan(head.bytes);
  }
  return found;
}

}  // namespace test_ops::ggml::peer
