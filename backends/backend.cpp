#include "backends/backend.hpp"

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cuda/cuda_backend.hpp"
#include "backends/faulty/faulty_backend.hpp"
#include "backends/ggml/files/graph_file.hpp"
#include "backends/ggml/files/model_cases.hpp"
#include "backends/ggml/ggml_backend.hpp"
#include "backends/ggml/scheduling/scheduled_backend.hpp"
#include "backends/plugin/plugin_backend.hpp"
#include "ops/require.hpp"

namespace test_ops {

std::unique_ptr<Backend> open_backend(const BackendSpec& spec, const BackendSettings& settings) {
  if (spec.kind == "cuda") return open_cuda(parse_cuda_options(spec), settings);
  if (spec.kind == "ggml")
    return spec.is_scheduled() ? open_scheduled_ggml(spec, settings) : open_ggml(spec, settings);
  if (spec.kind == "faulty") return open_faulty(spec, settings);
  if (spec.kind == "plugin") return open_plugin(spec, settings);
  require(spec.kind != "python",
          "a Python kernel needs a worker; with no isolation, call test_ops.check");
  require(spec.device.empty(), "{} has no devices", spec.kind);
  spec.allow_options({});
  return std::make_unique<CpuBackend>();
}

std::unique_ptr<const WeightSource> open_model(const std::string& path,
                                               const BackendSettings& settings) {
  return std::make_unique<ggml::Model>(settings.ggml_dir, path);
}

FoundCases cases_of_model(const std::string& path, const BackendSettings& settings) {
  return model_cases(ggml::Model(settings.ggml_dir, path));
}

FoundCases cases_of_graph_file(const std::string& path, const BackendSettings& settings) {
  return ggml::read_graph_file(settings.ggml_dir, path);
}

std::vector<std::string> device_names(const std::string& kind, const BackendSettings& settings) {
  if (kind == "cuda") return cuda_device_names();
  if (kind == "ggml") return ggml_device_names(settings);
  return {kind};
}

}  // namespace test_ops
