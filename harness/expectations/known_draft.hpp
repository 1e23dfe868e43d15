#pragma once

#include "harness/expectations/known.hpp"

namespace test_ops {

/// The entries that --write-known adds for the failures of a run.
class KnownDraft {
 public:
  /// `result` is the record of a failure, with its label.
  void add(const Target& target, const Record& result);
  /// Takes the listed faults that this task may meet on another seed.
  void add_intermittent(const Target& target, const Task& task);

  /// The file's text with the new entries, and how many those are. `old` may be empty.
  std::pair<std::string, size_t> appended_to(const std::string& old) const;

 private:
  struct Symptom {
    std::string backend;
    std::string op;
    std::string kind;
    /// A pattern; empty for any.
    std::string message;
    bool sometimes = false;

    // NOLINTNEXTLINE(modernize-use-nullptr)
    auto operator<=>(const Symptom&) const = default;
  };

  void copy_entries(const Target& target, const std::string& fault);

  /// Of ggml's own list, since they also cover what other seeds will meet.
  std::vector<std::string> copied_;
  std::set<std::pair<std::string, std::string>> copied_faults_;
  /// For each case, the data on which it failed so.
  std::map<Symptom, std::map<std::string, std::set<std::string>>> new_;
};

}  // namespace test_ops
