#include "backends/launches/launch_log.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <mutex>

#include "backends/backend.hpp"
#include "backends/launches/cupti_api.hpp"

namespace test_ops {
namespace {

std::mutex log_mutex;
KernelSymbols* open_log = nullptr;

void note_launch(void* /*own*/, int /*domain*/, uint32_t /*id*/, const void* data) {
  const auto& call = *static_cast<const cupti::CallbackData*>(data);
  if (call.site != cupti::on_entry || call.symbol_name == nullptr) return;
  const std::lock_guard lock(log_mutex);
  if (open_log != nullptr) open_log->emplace(call.symbol_name);
}

void* open_cupti() {
  for (const char* name :
       {"libcupti.so", "libcupti.so.13", "libcupti.so.12", "/usr/local/cuda/lib64/libcupti.so",
        "/usr/local/cuda/extras/CUPTI/lib64/libcupti.so"}) {
    if (void* library = dlopen(name, RTLD_NOW)) return library;
  }
  throw Unavailable(
      "naming kernels needs libcupti, from the CUDA Toolkit; put its folder in LD_LIBRARY_PATH");
}

template <typename Function>
Function* cupti_function(void* library, const char* name) {
  void* found = dlsym(library, name);
  if (found == nullptr) throw Unavailable(fmt::format("this libcupti has no {}", name));
  return reinterpret_cast<Function*>(found);
}

/// A recorded graph has run once without being recorded, so its kernels are seen too.
bool launches_one_kernel(std::string_view function) {
  for (const char* prefix : {"cuda", "cu"}) {
    if (!function.starts_with(prefix)) continue;
    function.remove_prefix(std::strlen(prefix));
    return (function.starts_with("LaunchKernel") ||
            function.starts_with("LaunchCooperativeKernel")) &&
           function.find("MultiDevice") == std::string_view::npos;
  }
  return false;
}

void subscribe_to_launches() {
  void* library = open_cupti();
  const auto check = [&](int result) {
    if (result == cupti::success) return;
    const char* text = "an unknown error";
    cupti_function<cupti::GetResultString>(library, "cuptiGetResultString")(result, &text);
    throw Unavailable(fmt::format("CUPTI cannot name kernels here: {}", text));
  };
  void* subscriber = nullptr;
  check(cupti_function<cupti::Subscribe>(library, "cuptiSubscribe")(&subscriber, note_launch,
                                                                    nullptr));
  auto* name_of = cupti_function<cupti::GetCallbackName>(library, "cuptiGetCallbackName");
  auto* enable = cupti_function<cupti::EnableCallback>(library, "cuptiEnableCallback");
  // Each release of CUDA adds forms of a launch, so they are found by name.
  constexpr uint32_t most_functions = 4096;
  for (const int domain : {cupti::driver_domain, cupti::runtime_domain}) {
    for (uint32_t id = 1; id < most_functions; ++id) {
      const char* name = nullptr;
      if (name_of(domain, id, &name) == cupti::success && name != nullptr &&
          launches_one_kernel(name))
        check(enable(1, subscriber, domain, id));
    }
  }
}

}  // namespace

void LaunchLog::start() {
  static bool has_started = false;
  if (!has_started) subscribe_to_launches();
  has_started = true;
}

LaunchLog::LaunchLog(KernelSymbols& launched) {
  const std::lock_guard lock(log_mutex);
  open_log = &launched;
}

LaunchLog::~LaunchLog() {
  const std::lock_guard lock(log_mutex);
  open_log = nullptr;
}

}  // namespace test_ops
