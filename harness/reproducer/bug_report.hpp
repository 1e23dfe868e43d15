#pragma once

#include "backends/reproduction.hpp"
#include "harness/json.hpp"

namespace test_ops {

struct BugReport {
  /// A result record, and its backend's entry in a run record.
  Record result;
  Json device;
  /// Of the C file.
  std::string path;
  Reproducer program;

  /// The program, under a comment that says what it shows and how to run it.
  std::string file_text() const;
  std::string markdown() const;

 private:
  std::string compile_line() const;
};

}  // namespace test_ops
