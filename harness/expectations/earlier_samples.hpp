#pragma once

#include <string>
#include <vector>

#include "harness/workers/task.hpp"

// What ran before a recorded failure, and may be needed to bring it back.
namespace test_ops {

/// The samples [first, end) of each of some profiles of a case.
struct SampleRange {
  std::string subject;
  std::vector<Profile> profiles;
  uint64_t first = 0;
  uint64_t end = 1;
  /// They ran in batches.
  bool swept = false;
};

/// What the failure's own record names: the replay line of its recheck, or the case that it broke.
std::vector<SampleRange> samples_named_by(const Record& failure);

/// All that the backend of these failures ran in `records`, up to the last case among them.
std::vector<SampleRange> samples_up_to(const std::vector<Record>& records,
                                       const std::vector<const Record*>& failures);

}  // namespace test_ops
