#pragma once

#include <cstdio>
#include <memory>
#include <string>
#include <string_view>

namespace test_ops {

/// All of a file, or of standard input for "-", up to 1 GiB. Throws std::invalid_argument.
std::string read_file(const std::string& path);
/// The same, but it refuses zero bytes.
std::string read_text_file(const std::string& path);

/// Throws std::invalid_argument now, before any work, if the file could not be written.
void require_writable(const std::string& path);

/// Every write is checked, and a failure is a std::invalid_argument that names the file.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path, bool append = false);

  /// The real standard output. From the first call on, anything else that the process prints
  /// there, such as a backend's messages, goes to standard error.
  static OutputFile& standard();

  static OutputFile& standard_error();

  void write(std::string_view text);
  void flush();
  bool is_terminal() const;

 private:
  OutputFile(std::string name, FILE* file);
  void check(bool succeeded) const;

  std::string name_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_;
};

}  // namespace test_ops
