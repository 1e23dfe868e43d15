#include "backends/ggml/device_facts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backends/backend.hpp"
#include "backends/ggml/remote.hpp"
#include "ops/near_miss.hpp"

namespace test_ops::ggml {

Device* device_of(const Library& ggml, const BackendSpec& spec, const BackendSettings& settings) {
  std::vector<std::string> names;
  for (Device* device :
       spec.is_remote() ? remote_devices(ggml, settings.rpc_servers) : ggml.devices()) {
    if (names.emplace_back(ggml.backend_dev_name(device)) == spec.device) return device;
  }
  throw Unavailable(unknown_name("ggml device", spec.device, names).what());
}

int index_in_registry(const Library& ggml, Device* device) {
  int index = 0;
  while (ggml.backend_reg_dev_get(ggml.backend_dev_backend_reg(device), index) != device) ++index;
  return index;
}

int64_t total_memory(const Library& ggml, Device* device) {
  size_t free = 0;
  size_t total = 0;
  ggml.backend_dev_memory(device, &free, &total);
  return static_cast<int64_t>(total);
}

std::vector<std::string> features_of(const Library& ggml, Device* device) {
  std::vector<std::string> names;
  if (auto* list = extension_of<Feature*(Registry*)>(ggml, device, "ggml_backend_get_features")) {
    for (const Feature* feature = list(ggml.backend_dev_backend_reg(device));
         feature->name != nullptr; ++feature)
      names.emplace_back(feature->name);
  }
  names.push_back("ggml=" + ggml.version_text());
  names.push_back("device=" + std::string(ggml.backend_dev_description(device)));
  const std::string log = Library::log();
  if (log.find("GGML_SYCL_F16: yes") != std::string::npos) names.emplace_back("SYCL_F16");
  constexpr std::string_view label = "compute capability ";
  const size_t found =
      log.find(label, log.find(fmt::format("Device {}: ", index_in_registry(ggml, device))));
  if (found != std::string::npos) {
    const size_t start = found + label.size();
    names.push_back("cc=" + log.substr(start, log.find(',', start) - start));
  }
  return names;
}

std::vector<std::string> type_names_by_id(const Library& ggml) {
  std::vector<std::string> names(ggml.types().back().id + 1);
  for (const auto& known : ggml.types()) names[known.id] = known.type.name;
  return names;
}

std::vector<std::vector<int>> usual_thread_counts(const std::vector<std::string>& features) {
  // Without OpenMP idle threads spin, and starve the other workers.
  if (std::ranges::count(features, "OPENMP") == 0)
    return {{1}, {1, 1, 1, 1, 1, 1, 1, 3}, {1, 1, 1, 1, 1, 1, 1, 2}};
  // Two divide the work, odd counts leave remainders, and large ones leave threads without any.
  // Waking them is slow, so they are rare.
  return {{2}, {3, 1, 5, 3, 1, 7}, {1, 1, 4, 1, 1, 8, 1, 1, 4, 1, 16, 1, 1, 1, 1, 32}};
}

}  // namespace test_ops::ggml
