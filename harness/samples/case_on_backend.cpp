#include "harness/samples/case_on_backend.hpp"

namespace test_ops {

void CaseOnBackend::call(int64_t samples, const std::function<void(Backend&)>& action) {
  const std::lock_guard lock(mutex_);
  findings_ += access_.use(observer_, samples, [&] {
    follows_abort_ = access_.has_aborted();
    const LaunchLog log(kernels_);
    action(backend_);
  });
}

void CaseOnBackend::call_prepared(int64_t samples, const Case& subject, const Arena& arena,
                                  const std::function<void(Prepared&)>& action) {
  call(samples, [&](Backend& backend) {
    if (!prepared_) prepared_ = backend.prepare(subject, arena);
    action(*prepared_);
  });
}

void CaseOnBackend::release() {
  if (prepared_) call(0, [&](Backend& /*backend*/) { prepared_.reset(); });
}

Outcome outcome_of(const KernelFailure& failure) {
  if (dynamic_cast<const Aborted*>(&failure) == nullptr)
    return {.status = Status::fail, .kind = "error", .reason = failure.what()};
  return {.status = Status::crash,
          .kind = "crash",
          .reason = "the backend aborted",
          .extra = {{"backend_output", failure.what()}}};
}

}  // namespace test_ops
