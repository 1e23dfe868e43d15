#pragma once

#include <vector>

#include "harness/records/record_store.hpp"

namespace test_ops {

struct Changes {
  /// Of the later run.
  std::string seed;
  /// In the store. Those that newly fail come last.
  std::vector<RecordStore::Handle> records;
};

/// A `change` record for each case that newly fails, was mended, is no longer judged, has looser
/// limits or a larger error, or got slower or faster. Throws std::invalid_argument if the runs
/// share no case.
Changes compare_runs(const std::string& before_path, const std::string& after_path,
                     RecordStore& store);

}  // namespace test_ops
