#pragma once

#include <array>
#include <functional>

#include "harness/search/histogram.hpp"
#include "harness/workers/task.hpp"

namespace test_ops {

/// What a sweep has seen of one case and profile. Adding the parts of a sharded sweep gives exactly
/// what one sweep would have.
class Distribution {
 public:
  /// `limit` is a fixed NMSE limit, whose share of samples is counted.
  explicit Distribution(double limit) : limit_(limit) {}
  static Distribution from_record(const Record& sweep);

  /// `describe` gives the sample's result record, and is called only for the few that are kept.
  void add(const Outcome& outcome, const std::function<Record()>& describe);
  void add(const Distribution& other);

  int64_t failures() const;
  /// Sets the fields of a sweep record.
  void write_to(Record& sweep) const;

 private:
  void note(const std::string& key, const Json& value);
  void keep_extremes();

  double limit_;
  int64_t over_limit_ = 0;
  std::array<int64_t, 8> counts_{};
  Histogram nmse_;
  Histogram threshold_;
  Histogram typical_;
  /// The largest NMSE as a share of its own threshold.
  double closest_ = 0;
  double seconds_ = 0;
  std::vector<Record> worst_;
  std::vector<Record> failed_;
  /// From the first sample that has them: why it was not judged, or how it was.
  Json notes_ = Json::object();
};

}  // namespace test_ops
