#pragma once

#include <set>

#include "harness/expectations/earlier_samples.hpp"

namespace test_ops {

/// What a rerun needs from a file of records.
struct RecordedRun {
  /// Throws std::invalid_argument.
  explicit RecordedRun(std::string file);

  std::string path;
  Record run;
  std::vector<Record> failures;
  SampleHistory history;
  /// The cases and profiles that have a known failure, and those that have any other.
  std::set<std::pair<std::string, std::string>> known;
  std::set<std::pair<std::string, std::string>> failed;
  /// Why the run would not have been green even without its failures; empty if it would.
  std::string unfinished;
};

}  // namespace test_ops
