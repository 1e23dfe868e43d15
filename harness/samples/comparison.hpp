#pragma once

#include <deque>

#include "backends/ggml/peer/compared_sample.hpp"
#include "harness/workers/task.hpp"

namespace test_ops {

/// The samples of an opaque case, which are compared with ggml's CPU backend.
class Comparison {
 public:
  Comparison(const Task& task, const RunSettings& settings) : task_(task), settings_(settings) {}

  /// Why it cannot be run there; empty if it can.
  std::string refusal(const BackendInfo& backend, const Codecs& codecs) const;

  /// Runs the peer for one sample of a batch. The result holds until the next batch begins.
  const ComparedRun& draw(const Sample& sample, int64_t slot);

  double limit() const { return settings_.threshold.value_or(samples_.front().limit()); }

  /// Wrong values stand only if the CPU backend gave right ones, and the peer refuses them too.
  void review(Outcome& outcome, const Operands& computed, int64_t slot) const;

 private:
  const Task& task_;
  const RunSettings& settings_;
  std::deque<ggml::peer::ComparedSample> samples_;
};

}  // namespace test_ops
