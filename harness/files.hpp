#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace test_ops {

/// All of a file, or of standard input for "-", up to 1 GiB. Throws std::invalid_argument.
std::string read_file(const std::string& path);
/// The same, but it refuses zero bytes.
std::string read_text_file(const std::string& path);
/// The same for a file of any size, a line at a time. Only a line must be under 1 GiB.
void read_lines(const std::string& path, const std::function<void(std::string_view)>& take);

/// Where a write would land, even through a link to a file that does not exist yet.
std::string write_destination(const std::string& path);
/// Throws std::invalid_argument now, before any work, if the file could not be written.
void require_writable(const std::string& path);
/// The same for write_file, which writes to the file's folder too.
void require_replaceable(const std::string& path);

// If either of these throws std::invalid_argument, the file is as it was.

void write_file(const std::string& path, std::initializer_list<std::string_view> parts);
void append_to_file(const std::string& path, std::string_view text);

/// Call it before any file is opened, which would take the place of a closed stream. Throws
/// std::invalid_argument if standard output is closed.
void hold_standard_streams();

/// Every write is checked, and a failure is a std::invalid_argument that names the file.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  /// Takes over `file`, which is null if it could not be opened.
  OutputFile(std::string name, FILE* file);

  /// The real standard output. From the first call on, anything else that the process prints
  /// there, such as a backend's messages, goes to standard error.
  static OutputFile& standard();

  static OutputFile& standard_error();

  void write(std::string_view text);
  void flush();
  /// Some file systems report a failed write only now.
  void close();
  /// Whether it is a terminal on which text can be taken back.
  bool can_redraw() const;

  /// Between these two, what is written waits in a temporary file.
  void hold();
  void release();
  /// Even while the rest is held.
  void write_at_once(std::string_view text);

 private:
  void check(bool succeeded) const;

  std::string name_;
  using File = std::unique_ptr<FILE, int (*)(FILE*)>;
  File file_;
  File held_{nullptr, std::fclose};
};

/// Writes all of it to standard output.
void print_output(std::string_view text);

}  // namespace test_ops
