// What can be found out about a device of ggml's before it runs anything.
#pragma once

#include "backends/ggml/library/library.hpp"
#include "backends/spec.hpp"

namespace test_ops::ggml {

/// A function that only some backends have; null if this one lacks it.
template <typename Function>
Function* extension_of(const Library& ggml, Device* device, const char* name) {
  return reinterpret_cast<Function*>(
      ggml.backend_reg_get_proc_address(ggml.backend_dev_backend_reg(device), name));
}

/// The one that a spec names, here or on an RPC server. Throws like remote_devices.
Device* device_of(const Library& ggml, const BackendSpec& spec, const BackendSettings& settings);
int index_in_registry(const Library& ggml, Device* device);
int64_t total_memory(const Library& ggml, Device* device);
/// Those that rules and known entries can ask for.
std::vector<std::string> features_of(const Library& ggml, Device* device);
/// As BackendInfo has them, for a backend that runs on host threads.
std::vector<std::vector<int>> usual_thread_counts(const std::vector<std::string>& features);

/// Empty for a number that is retired.
std::vector<std::string> type_names_by_id(const Library& ggml);

}  // namespace test_ops::ggml
