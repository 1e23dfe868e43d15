#include "backends/ggml/remote.hpp"

#include <boost/algorithm/string.hpp>

#include "backends/backend.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml {
namespace {

struct KnownBackend {
  const char* like;
  const char* registry;
  const char* first_device;
};

constexpr auto known_backends = std::to_array<KnownBackend>({{"CPU", "CPU", "CPU"},
                                                             {"BLAS", "BLAS", "BLAS"},
                                                             {"CUDA", "CUDA", "CUDA0"},
                                                             {"ROCm", "ROCm", "ROCm0"},
                                                             {"MUSA", "MUSA", "MUSA0"},
                                                             {"Vulkan", "Vulkan", "Vulkan0"},
                                                             {"Metal", "MTL", "MTL0"},
                                                             {"SYCL", "SYCL", "SYCL0"},
                                                             {"OpenCL", "OpenCL", "GPUOpenCL"},
                                                             {"WebGPU", "WebGPU", "WebGPU"},
                                                             {"CANN", "CANN", "CANN0"},
                                                             {"Hexagon", "HTP", "HTP0"}});

const KnownBackend& backend_like(const std::string& like) {
  std::vector<std::string> names;
  for (const KnownBackend& known : known_backends) names.emplace_back(known.like);
  return known_backends[index_of_name("like", like, names)];
}

using AddServer = Registry*(const char*);

AddServer* add_server_of(const Library& ggml) {
  auto* by_name =
      reinterpret_cast<Registry* (*)(const char*)>(ggml.symbol("ggml_backend_reg_by_name"));
  Registry* rpc = by_name == nullptr ? nullptr : by_name("RPC");
  require(rpc != nullptr, "--rpc: this ggml has no RPC backend; build it with -DGGML_RPC=ON");
  void* function = ggml.backend_reg_get_proc_address(rpc, "ggml_backend_rpc_add_server");
  require(function != nullptr, "--rpc: this ggml is too old; it lacks ggml_backend_rpc_add_server");
  return reinterpret_cast<AddServer*>(function);
}

}  // namespace

std::vector<Device*> remote_devices(const Library& ggml, const std::string& servers) {
  require(!servers.empty(), "a device of an RPC server needs --rpc HOST:PORT");
  AddServer* add_server = add_server_of(ggml);
  std::vector<Device*> devices;
  for (const std::string_view address : split_list(servers)) {
    Registry* server = add_server(std::string(address).c_str());
    if (server == nullptr) {
      const bool is_of_other_version = Library::log().find("version mismatch") != std::string::npos;
      throw Unavailable(
          is_of_other_version
              ? fmt::format("the RPC server at {} has another version of the protocol than "
                            "--ggml-dir; build both from one commit",
                            address)
              : fmt::format("no RPC server answers at {}", address));
    }
    for (size_t i = 0; i < ggml.backend_reg_dev_count(server); ++i)
      devices.push_back(ggml.backend_reg_dev_get(server, i));
  }
  return devices;
}

std::string family_like(const std::string& like) {
  return like.empty() ? "RPC" : backend_like(like).registry;
}

Likeness::Likeness(const Library& ggml, const BackendSpec& spec) {
  if (spec.options.contains("features"))
    boost::split(features, spec.options.at("features"), boost::is_any_of("/"));
  features.push_back("ggml=" + ggml.version_text());
  if (!spec.options.contains("like")) return;
  const KnownBackend& known = backend_like(spec.options.at("like"));
  family = known.registry;
  device_name = known.first_device;
  for (Device* device : ggml.devices()) {
    if (twin == nullptr && ggml.backend_reg_name(ggml.backend_dev_backend_reg(device)) == family)
      twin = device;
  }
}

std::string refusal_by_protocol(const Graph& graph) {
  return graph.bytes() < int64_t{4000} << 20 ? "" : "RPC sends sizes and strides in 32 bits";
}

}  // namespace test_ops::ggml
