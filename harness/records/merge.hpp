#pragma once

#include <string>
#include <vector>

#include "harness/json.hpp"

namespace test_ops {

struct MergedRun {
  Record run;
  /// In the order that one run would have given them, without the summaries.
  std::vector<Record> records;
  /// Why an unsharded run ended early.
  std::string stopped;
  double seconds = 0;
};

/// Throws std::invalid_argument unless the files are all the shards of one run, each once and
/// whole.
MergedRun merge_runs(const std::vector<std::string>& paths);

}  // namespace test_ops
