#include "harness/samples/backend_access.hpp"

namespace test_ops {
namespace {

/// While it lives, the thread is in the backend's floating-point mode.
class BackendFloatMode {
 public:
  explicit BackendFloatMode(std::fenv_t& mode) : mode_(mode) { std::fesetenv(&mode_); }
  BackendFloatMode(const BackendFloatMode&) = delete;
  BackendFloatMode& operator=(const BackendFloatMode&) = delete;
  ~BackendFloatMode() {
    std::fegetenv(&mode_);
    std::fesetenv(FE_DFL_ENV);
  }

 private:
  std::fenv_t& mode_;
};

}  // namespace

void BackendAccess::in_its_float_mode(const std::function<void()>& action) {
  const BackendFloatMode mode(float_mode_);
  action();
}

std::string BackendAccess::use(TaskObserver& observer, int64_t samples,
                               const std::function<void()>& action) {
  const std::lock_guard lock(mutex_);
  observer.entering(samples);
  try {
    in_its_float_mode(action);
  } catch (const std::bad_alloc&) {
    observer.left(false);
    throw;
  } catch (const Declined&) {
    observer.left(false);
    throw;
  } catch (const KernelFailure& failure) {
    has_aborted_ = has_aborted_ || dynamic_cast<const Aborted*>(&failure) != nullptr;
    observer.left(dynamic_cast<const ErrorStatus*>(&failure) != nullptr);
    throw;
  } catch (const std::invalid_argument&) {
    throw;
  } catch (const std::exception& error) {
    // The device may be lost. Die while holding the lock, so that no other task is blamed.
    std::fprintf(stderr, "%s\n", error.what());
    std::_Exit(1);
  }
  return observer.left(false);
}

}  // namespace test_ops
