#include "harness/samples/case_on_backend.hpp"

#include "ops/memory/staging.hpp"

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
    try {
      action(*prepared_);
    } catch (const Aborted& abort) {
      // ggml aborts if a kernel's scratch does not fit. In a small case, that size is itself wrong.
      const bool is_large = graph_of(subject).on_device().bytes() >= int64_t{1} << 30;
      if (is_large && std::string_view(abort.what()).starts_with("CUDA error: out of memory"))
        throw std::bad_alloc();
      throw;
    }
  });
}

void CaseOnBackend::release() {
  if (prepared_) call(0, [&](Backend& /*backend*/) { prepared_.reset(); });
}

void start_naming_kernels(KernelNaming naming, BackendInfo& backend) {
  if (naming == KernelNaming::required) return LaunchLog::start();
  if (naming == KernelNaming::off || !backend.may_be_cuda() || backend.has_own_cupti) return;
  try {
    LaunchLog::start();
  } catch (const Unavailable& problem) {
    backend.why_kernels_are_unnamed = problem.what();
  }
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
