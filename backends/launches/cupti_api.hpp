// The little of CUPTI's interface that we use, so that a build needs no CUDA Toolkit for it. A test
// holds it to the toolkit's header.
#pragma once

#include <cstdint>

namespace test_ops::cupti {

inline constexpr int success = 0;
inline constexpr int driver_domain = 1;
inline constexpr int runtime_domain = 2;
inline constexpr int on_entry = 0;

/// The start of CUpti_CallbackData.
struct CallbackData {
  int site;
  const char* function_name;
  const void* parameters;
  void* result;
  /// Only for a launch.
  const char* symbol_name;
};

using Callback = void(void* own, int domain, uint32_t id, const void* data);
using Subscribe = int(void** subscriber, Callback* callback, void* own);
using EnableCallback = int(uint32_t enable, void* subscriber, int domain, uint32_t id);
using GetCallbackName = int(int domain, uint32_t id, const char** name);
using GetResultString = int(int result, const char** text);

}  // namespace test_ops::cupti
