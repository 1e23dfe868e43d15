#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/plan/targets/target.hpp"

namespace test_ops {

/// What --known takes, in place of a path, for the list that comes with test-ops.
inline constexpr std::string_view builtin_known = "builtin";
/// Throws std::invalid_argument.
std::string read_known_text(const std::string& path);

/// The expected failures of --known. docs/ci.md describes the file.
class KnownFailures {
 public:
  KnownFailures() = default;
  /// Throws std::invalid_argument.
  KnownFailures(std::string_view text, const std::string& file_name);

  /// The list that comes with test-ops.
  static const KnownFailures& of_ggml();

  bool empty() const { return entries_.empty(); }

  /// Turns an expected failure into `known`, and notes on each sample the entries that cover it.
  void apply(const Target& target, FinishedTask& finished) const;
  /// Whether an entry says that this sample always fails in this way, or names its crash.
  bool expects(const Target& target, const Case& subject, Draw draw, const Outcome& failure) const;

  /// Whether an entry says that this task may end its worker.
  bool may_be_fatal(const Target& target, const Case& subject) const;

  /// The title of the first entry that excuses this failure; empty if none does.
  std::string excuse_for(const Target& target, const Case& subject, Draw draw,
                         const Outcome& failure) const;

  /// Gives the record of a failure on ggml its field `listed`: the name of the fault, if any.
  void label(const Target& target, const Case& subject, Draw draw, const Outcome& failure,
             Record& record) const;
  /// The names of the faults that may strike this task on some seeds, and spare it on others.
  std::vector<std::string> intermittent_faults(const Target& target, const Task& task) const;
  /// The entries of this name that cover the backend, as they are written.
  std::vector<std::string> entries_named(const std::string& name, const Target& target) const;

  /// Whether the entry with this title covers the sample.
  bool covers(const std::string& title, const Target& target, const Case& subject, Draw draw) const;
  /// Whether the entry with this title says that all its samples fail.
  bool is_sure(const std::string& title) const;

 private:
  struct SpeltCase;

  struct Entry {
    explicit Entry(const TomlTable& table);

    bool covers_backend(const Target& target) const;
    bool covers_case(const SpeltCase& one) const;
    bool covers_data(Draw draw) const;
    /// Whether the fault has this symptom.
    bool explains(const Outcome& failure) const;

    /// "file:line: reason"
    std::string title;
    /// Of its fault; it may be empty.
    std::string name;
    /// As it is written; only for ggml's own list.
    std::string text{};
    std::vector<std::string> backends;
    std::vector<std::string> libraries;
    BuildConditions build;
    std::vector<std::string> cases;
    CaseConditions conditions;
    std::vector<std::string> profiles;
    std::vector<std::string> kinds;
    std::vector<std::string> messages;
    /// Those of a graph that the fault spoils, beside the results of the nodes that `cases` names.
    std::vector<std::string> tensors;
    /// Whether a sample that it covers may pass while the fault is still there.
    bool sometimes;
    /// Whether its crash costs a new process, even where others are survived.
    bool fatal;
  };

  /// What an entry covers of one case.
  struct Cover;
  /// Null if none of those that are wanted excuses the failure.
  const Entry* first_excuse(const Target& target, const Case& subject, Draw draw,
                            const Outcome& failure, bool only_if_sure) const;

  static std::optional<Cover> cover_of(const Entry& entry, const std::vector<SpeltCase>& parts);

  std::vector<Entry> entries_;
  /// By backend, the ops that have failed so far in a way that no entry excuses. An entry whose
  /// samples may pass cannot tell its own fault from that one, so it lapses for them.
  mutable std::map<std::string, std::set<std::string_view>> broken_ops_;
};

}  // namespace test_ops
