#include "harness/files.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>

#include "backends/system/system.hpp"
#include "harness/stop.hpp"
#include "ops/require.hpp"
#include "seeds/run_seed.hpp"

namespace test_ops {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_bytes_held = 1 << 30;

void read_pieces(const std::string& path, const std::function<void(std::string_view)>& take) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(
      path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"), std::fclose);
  require(file != nullptr, "cannot read '{}': {}", path, std::strerror(errno));
  std::array<char, 1 << 16> buffer{};
  pollfd readable{fileno(file.get()), POLLIN, 0};
  // Ctrl-C does not end a read that waits for a terminal or a pipe.
  while (stop_signal() == 0) {
    if (poll(&readable, 1, 100) <= 0) continue;
    const ssize_t count = read(readable.fd, buffer.data(), buffer.size());
    require(count >= 0, "cannot read '{}': {}", path, std::strerror(errno));
    if (count == 0) return;
    take({buffer.data(), static_cast<size_t>(count)});
  }
  throw std::runtime_error(stop_reason());
}

void require_text(std::string_view text, const std::string& path) {
  require(text.find('\0') == std::string_view::npos,
          "'{}' is not UTF-8 text: it holds zero bytes, as UTF-16 does; save it as UTF-8", path);
}

/// A device or a pipe, which can be written to but not replaced.
bool is_stream(const std::string& path) {
  std::error_code absent;
  return fs::is_other(path, absent);
}

void write_parts(const std::string& shown_path, const std::string& path, const char* mode,
                 std::initializer_list<std::string_view> parts) {
  OutputFile file("'" + shown_path + "'", std::fopen(path.c_str(), mode));
  for (const std::string_view part : parts) file.write(part);
  file.close();
}

}  // namespace

std::string read_file(const std::string& path) {
  std::string text;
  read_pieces(path, [&](std::string_view piece) {
    require(text.size() + piece.size() <= most_bytes_held, "'{}' is over the limit of 1 GiB", path);
    text += piece;
  });
  return text;
}

std::string read_text_file(const std::string& path) {
  std::string text = read_file(path);
  require_text(text, path);
  return text;
}

void read_lines(const std::string& path, const std::function<void(std::string_view)>& take) {
  std::string line;
  read_pieces(path, [&](std::string_view piece) {
    require_text(piece, path);
    for (size_t end = piece.find('\n'); end != std::string_view::npos; end = piece.find('\n')) {
      take(line += piece.substr(0, end));
      line.clear();
      piece.remove_prefix(end + 1);
    }
    require(line.size() + piece.size() <= most_bytes_held,
            "'{}' has a line over the limit of 1 GiB", path);
    line += piece;
  });
  if (!line.empty()) take(line);
}

std::string write_destination(const std::string& path) {
  constexpr int most_links = 40;
  std::error_code error;
  fs::path linked = path;
  for (int i = 0; i < most_links && fs::is_symlink(linked, error); ++i)
    linked = linked.parent_path() / fs::read_symlink(linked, error);
  const fs::path resolved = fs::weakly_canonical(fs::absolute(linked, error), error);
  return error ? linked : resolved;
}

void require_writable(const std::string& path) {
  std::error_code error;
  require(!path.empty() && !fs::is_directory(path, error), "cannot write '{}': it is not a file",
          path);
  const fs::path target =
      fs::exists(path, error) ? fs::path(path) : fs::absolute(path).parent_path();
  const bool writable = access(target.c_str(), W_OK) == 0;
  require(writable, "cannot write '{}': {}", path, std::strerror(errno));
}

void require_replaceable(const std::string& path) {
  require_writable(path);
  const fs::path folder = fs::path(write_destination(path)).parent_path();
  const bool writable = is_stream(path) || access(folder.c_str(), W_OK) == 0;
  require(writable, "cannot write to the folder of '{}': {}", path, std::strerror(errno));
}

void write_file(const std::string& path, std::initializer_list<std::string_view> parts) {
  if (is_stream(path)) return write_parts(path, path, "we", parts);
  const fs::path target = write_destination(path);
  const fs::path draft = target.parent_path() / fmt::format(".test-ops-{:x}", random_seed());
  std::error_code error;
  try {
    write_parts(path, draft, "wxe", parts);
    if (const fs::file_status old = fs::status(target, error); fs::exists(old))
      fs::permissions(draft, old.permissions(), error);
    fs::rename(draft, target, error);
    require(!error, "cannot write '{}': {}", path, error.message());
  } catch (const std::exception&) {
    fs::remove(draft, error);
    throw;
  }
}

void append_to_file(const std::string& path, std::string_view text) {
  // In place, since the shards of a run may share the file.
  std::error_code absent;
  const uintmax_t size = fs::file_size(path, absent);
  try {
    write_parts(path, path, "ae", {text});
  } catch (const std::exception&) {
    fs::resize_file(path, absent ? 0 : size, absent);
    throw;
  }
}

void hold_standard_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) >= 0) continue;
    require(stream != STDOUT_FILENO, "cannot write standard output: it is closed");
    // It gets the lowest free descriptor, which is this one.
    open("/dev/null", O_RDWR);
  }
}

OutputFile::OutputFile(const std::string& path)
    : OutputFile("'" + path + "'", std::fopen(path.c_str(), "we")) {}

OutputFile::OutputFile(std::string name, FILE* file)
    : name_(std::move(name)), file_(file, std::fclose) {
  check(file != nullptr);
}

OutputFile& OutputFile::standard() {
  static OutputFile output = [] {
    const int descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 10);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return OutputFile("standard output", fdopen(descriptor, "w"));
  }();
  return output;
}

OutputFile& OutputFile::standard_error() {
  static OutputFile output("standard error",
                           fdopen(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 10), "w"));
  return output;
}

void OutputFile::check(bool succeeded) const {
  if (!succeeded)
    throw std::invalid_argument(fmt::format("cannot write {}: {}", name_, std::strerror(errno)));
}

void OutputFile::write(std::string_view text) {
  FILE* file = held_ ? held_.get() : file_.get();
  check(text.empty() || std::fwrite(text.data(), 1, text.size(), file) == text.size());
}

void OutputFile::hold() {
  held_.reset(fdopen(open_nameless_file(std::filesystem::temp_directory_path()), "w+"));
  check(held_ != nullptr);
}

void OutputFile::release() {
  const File held = std::move(held_);
  check(std::fseek(held.get(), 0, SEEK_SET) == 0);
  std::array<char, 1 << 16> block{};
  while (const size_t size = std::fread(block.data(), 1, block.size(), held.get()))
    write({block.data(), size});
  flush();
}

void OutputFile::write_at_once(std::string_view text) {
  check(std::fwrite(text.data(), 1, text.size(), file_.get()) == text.size());
  flush();
}

void OutputFile::flush() {
  check(std::fflush(file_.get()) == 0);
}

void OutputFile::close() {
  check(std::fclose(file_.release()) == 0);
}

bool OutputFile::can_redraw() const {
  const char* terminal = std::getenv("TERM");
  return isatty(fileno(file_.get())) != 0 && std::getenv("CI") == nullptr &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void print_output(std::string_view text) {
  OutputFile::standard().write(text);
  OutputFile::standard().flush();
}

}  // namespace test_ops
