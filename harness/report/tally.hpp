#pragma once

#include <map>
#include <set>
#include <string>

#include "harness/json.hpp"

namespace test_ops {

inline constexpr int exit_passed = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_nothing_tested = 3;

/// How many samples of each status a record stands for.
std::map<std::string, int64_t> status_counts(const Record& record);
int64_t failure_count(const Record& record);
/// Whether the run was stopped, tested nothing, or watched a program that failed. No result says
/// so, and a report that lists only results would look green.
bool is_incomplete(const Record& summary);

/// Works out the summary from the other records alone, so that merged shards get the same one.
class Tally {
 public:
  void add(const Record& record);
  int64_t failures() const { return failures_; }
  /// `stopped` is why the run ended early, if it did.
  Record summary(const std::string& stopped) const;

 private:
  struct CoveredSamples {
    int64_t passed = 0;
    int64_t failed = 0;
  };

  void count_covered(const Record& notes, const std::map<std::string, int64_t>& counts);
  void add_watched(Record& summary) const;
  int exit_status(const Record& summary) const;

  Record run_;
  Record watched_;
  /// By backend: the cases that ran under racecheck, or why none did.
  std::map<std::string, int64_t> racechecked_;
  std::map<std::string, std::string> not_racechecked_;
  int64_t records_ = 0;
  int64_t failures_ = 0;
  int64_t unreadable_ = 0;
  int64_t unreadable_skipped_ = 0;
  std::map<std::string, int64_t> counts_;
  std::set<std::string> seen_;
  std::set<std::string> tested_;
  std::set<std::string> lenient_;
  /// By op, how it has changed.
  std::map<std::string, std::string> changed_constructors_;
  /// By the entry of the known-failure file.
  std::map<std::string, CoveredSamples> covered_;
};

}  // namespace test_ops
