#pragma once

#include <string>

#include "backends/ggml/peer/opaque_case.hpp"
#include "backends/ggml/peer/program_run.hpp"

namespace test_ops::ggml::peer {

/// One sample of an opaque case, as the peer draws it and as ggml's CPU backend computes it: on one
/// thread, and in its reference mode where it has one.
class ComparedSample {
 public:
  /// Throws Declined if the program gives no data, and std::invalid_argument if it cannot run.
  ComparedSample(std::string program, const OpaqueCase& subject, uint64_t seed,
                 double most_seconds);

  const ComparedRun& run() const { return compared_; }
  /// Why the CPU backend gave no result; empty if it gave one.
  const std::string& problem() const { return problem_; }
  /// For the NMSE.
  double limit() const;
  /// Asks the program, which knows where several answers are right.
  bool accepts(const Operands& computed) const;

 private:
  Operands operands_in(Part part) const;

  std::string program_;
  Orders orders_;
  double most_seconds_;
  Graph graph_;
  ProgramRun run_;
  ComparedRun compared_;
  std::string problem_;
};

}  // namespace test_ops::ggml::peer
