#pragma once

#include "backends/launches/launch_log.hpp"
#include "harness/samples/backend_access.hpp"

namespace test_ops {

/// One task's turns with a backend, and the memory that its case has there.
class CaseOnBackend {
 public:
  CaseOnBackend(Backend& backend, BackendAccess& access, TaskObserver& observer)
      : backend_(backend), access_(access), observer_(observer) {}

  /// As BackendAccess::use. Threads may share it.
  void call(int64_t samples, const std::function<void(Backend&)>& action);
  /// The same with the case in this arena. It is prepared at the first call.
  void call_prepared(int64_t samples, const Case& subject, const Arena& arena,
                     const std::function<void(Prepared&)>& action);
  /// Frees the case's memory.
  void release();

  /// Null until it has been prepared.
  const Prepared* prepared() const { return prepared_.get(); }
  /// Whether the backend had gone on after a failed assertion when the last call began.
  bool follows_abort() const { return follows_abort_; }
  /// What a sanitizer has found since it was last asked.
  std::string take_findings() { return std::exchange(findings_, {}); }
  /// Likewise the kernels that were launched.
  KernelSymbols take_kernels() { return std::exchange(kernels_, {}); }

 private:
  Backend& backend_;
  BackendAccess& access_;
  TaskObserver& observer_;
  std::mutex mutex_;
  std::unique_ptr<Prepared> prepared_;
  std::string findings_;
  KernelSymbols kernels_;
  bool follows_abort_ = false;
};

/// Notes in `backend` why an optional naming is not possible. Otherwise it throws Unavailable.
void start_naming_kernels(KernelNaming naming, BackendInfo& backend);

/// The status and the kind of a sample that ended so.
Outcome outcome_of(const KernelFailure& failure);

}  // namespace test_ops
