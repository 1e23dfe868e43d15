#pragma once

#include <functional>
#include <string>
#include <vector>

#include "harness/records/record_store.hpp"

namespace test_ops {

/// The shards of a run, as one run. It holds only an index of their records in memory.
class MergedRun {
 public:
  /// Throws std::invalid_argument unless the files are all the shards of one run, each once and
  /// whole.
  explicit MergedRun(const std::vector<std::string>& paths);

  /// In the order that one run would have given them, without the summaries. Ends at a signal.
  void for_each_record(const std::function<void(Record)>& take) const;

  Record run;
  /// Why an unsharded run ended early.
  std::string stopped;
  double seconds = 0;

 private:
  struct Entry {
    /// Its backend's index and its position.
    std::pair<int64_t, int64_t> order;
    int64_t shard = 0;
    RecordStore::Handle record;
  };

  RecordStore store_;
  std::vector<Entry> entries_;
  bool is_sharded_ = false;
};

}  // namespace test_ops
