#pragma once

#include <map>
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

/// What each backend ran, in order, gathered from a run's records.
class SampleHistory {
 public:
  void add(const Record& record);
  /// All that the backend of these failures ran, up to the last case among them.
  std::vector<SampleRange> up_to(const std::vector<const Record*>& failures) const;

 private:
  /// Of the last run record.
  Json options_;
  std::map<std::string, std::vector<SampleRange>> by_backend_;
};

}  // namespace test_ops
