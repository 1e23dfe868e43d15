#include "harness/files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <filesystem>

#include "ops/require.hpp"

namespace test_ops {

std::string read_file(const std::string& path) {
  constexpr size_t limit = 1 << 30;
  const std::unique_ptr<FILE, int (*)(FILE*)> file(
      path == "-" ? fdopen(dup(STDIN_FILENO), "r") : std::fopen(path.c_str(), "re"), std::fclose);
  require(file != nullptr, "cannot read '{}': {}", path, std::strerror(errno));
  std::string text;
  std::array<char, 1 << 16> buffer{};
  while (const size_t count = std::fread(buffer.data(), 1, buffer.size(), file.get())) {
    require(text.size() + count <= limit, "'{}' is over the limit of 1 GiB", path);
    text.append(buffer.data(), count);
  }
  require(std::ferror(file.get()) == 0, "cannot read '{}': {}", path, std::strerror(errno));
  return text;
}

std::string read_text_file(const std::string& path) {
  std::string text = read_file(path);
  require(text.find('\0') == std::string::npos,
          "'{}' is not UTF-8 text: it holds zero bytes, as UTF-16 does; save it as UTF-8", path);
  return text;
}

void require_writable(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  require(!path.empty() && !fs::is_directory(path, error), "cannot write '{}': it is not a file",
          path);
  const fs::path target =
      fs::exists(path, error) ? fs::path(path) : fs::absolute(path).parent_path();
  const bool writable = access(target.c_str(), W_OK) == 0;
  require(writable, "cannot write '{}': {}", path, std::strerror(errno));
}

OutputFile::OutputFile(const std::string& path, bool append)
    : OutputFile("'" + path + "'", std::fopen(path.c_str(), append ? "ae" : "we")) {}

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
  check(text.empty() || std::fwrite(text.data(), 1, text.size(), file_.get()) == text.size());
}

void OutputFile::flush() {
  check(std::fflush(file_.get()) == 0);
}

bool OutputFile::is_terminal() const {
  return isatty(fileno(file_.get())) != 0;
}

}  // namespace test_ops
