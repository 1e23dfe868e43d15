#pragma once

#include <string>
#include <vector>

#include "harness/plan/target.hpp"

namespace test_ops {

/// The expected failures of --known. docs/ci.md describes the file.
class KnownFailures {
 public:
  KnownFailures() = default;
  /// Throws std::invalid_argument.
  KnownFailures(std::string_view text, const std::string& file_name);

  /// Turns an expected failure into `known`, and notes on a pass the entries that expected one.
  void apply(const Target& target, FinishedTask& finished) const;

 private:
  struct Entry {
    /// "file:line: reason"
    std::string title;
    std::vector<std::string> backends;
    std::vector<std::string> cases;
    std::vector<Condition> conditions;
    std::vector<std::string> profiles;
    std::vector<std::string> kinds;
    std::vector<std::string> messages;
    std::vector<std::string> libraries;

    void apply(Profile profile, Outcome& outcome) const;
  };

  std::vector<Entry> entries_;
};

}  // namespace test_ops
