#include "backends/ggml/watch/checks/cpu_twin.hpp"

#include <memory>

#include "backends/ggml/watch/checks/difference.hpp"

namespace test_ops::watch {
namespace {

/// Above these, no honest choice of precision explains a difference. Real activations have
/// outliers, which two ways to quantize them round far apart.
constexpr double largest_nmse_of_floats = 1e-3;
constexpr double largest_nmse_of_quantizing = 0.25;

constexpr size_t most_twins = 1024;
constexpr size_t largest_twin = size_t{1} << 30;

using CpuBackend = std::unique_ptr<ggml::Queue, void (*)(ggml::Queue*)>;

CpuBackend plainest_cpu_backend() {
  static auto* const init = original_as<ggml::Queue*()>("ggml_backend_cpu_init");
  static auto* const set_threads =
      original_as<void(ggml::Queue*, int)>("ggml_backend_cpu_set_n_threads");
  static auto* const use_reference =
      original_as<void(ggml::Queue*, bool)>("ggml_backend_cpu_set_use_ref");
  if (init == nullptr || set_threads == nullptr) throw Unreadable("the program has no CPU backend");
  CpuBackend backend(init(), program_ggml().backend_free);
  set_threads(backend.get(), 1);
  if (use_reference != nullptr) use_reference(backend.get(), true);
  return backend;
}

ggml::Context* new_context() {
  const ProgramGgml& ggml = program_ggml();
  return ggml.init({most_twins * ggml.tensor_overhead() + ggml.graph_overhead(), nullptr, true});
}

}  // namespace

CpuTwin::CpuTwin(const Group& group) : group_(group), context_(new_context()) {
  try {
    for (const Tensor* node : group.nodes) {
      if (is_custom(node)) throw Unreadable("a custom op may not be safe to run twice");
      twin_of(node);
    }
  } catch (const Unreadable&) {
    program_ggml().free(context_);
    throw;
  }
}

void* CpuTwin::memory_for(const Tensor* tensor, const Tensor* twin) {
  const auto address = [](const Tensor* one) { return static_cast<std::byte*>(one->data); };
  for (size_t i = 0; tensor->view_src != nullptr && i < std::size(twin->src); ++i) {
    const Tensor* source = tensor->src[i];
    // A view, or a node that works in place.
    if (twin->src[i] != nullptr && source != tensor &&
        (is_view(tensor) || source->data == tensor->data))
      return address(twin->src[i]) + (address(tensor) - address(source));
  }
  if (program_ggml().nbytes(tensor) > largest_twin) throw Unreadable("a tensor is over 1 GiB");
  return memory_.emplace_back(read_ranges(tensor, extent_of(tensor))).data();
}

Tensor* CpuTwin::twin_of(const Tensor* tensor) {
  if (twins_.contains(tensor)) return twins_[tensor];
  Tensor* twin = twins_[tensor] = program_ggml().new_tensor(context_, tensor->type, 4, tensor->ne);
  std::ranges::copy(tensor->nb, twin->nb);
  if (group_.holds(origin_of(tensor))) {
    twin->op = tensor->op;
    twin->flags = tensor->flags & ggml::flag_compute;
    std::ranges::copy(tensor->op_params, twin->op_params);
    for (size_t i = 0; i < std::size(tensor->src); ++i)
      twin->src[i] = tensor->src[i] == nullptr ? nullptr : twin_of(tensor->src[i]);
  }
  twin->data = memory_for(tensor, twin);
  return twin;
}

void CpuTwin::compare(Check& check) const {
  const ProgramGgml& ggml = program_ggml();
  const CpuBackend cpu = plainest_cpu_backend();
  ggml::ComputeGraph* graph = ggml.new_graph(context_);
  for (const Tensor* node : group_.nodes) {
    if (!ggml.backend_supports_op(cpu.get(), twins_.at(node)))
      throw Unreadable("ggml's CPU backend lacks it too");
    ggml.graph_add_node(graph, twins_.at(node));
  }
  if (ggml.backend_graph_compute_async(cpu.get(), graph) != ggml::status_success)
    throw Unreadable("ggml's CPU backend failed on it");
  const Tensor* result = group_.nodes.back();
  const std::vector<std::byte> got = TensorBytes().packed(result, {});
  const std::vector<std::byte> expected = TensorBytes().packed(twins_.at(result), {});
  const std::string different = differing_bytes(got, expected);
  if (different.empty()) return;
  check.nmse = nmse_between(result, got, expected);
  if (check.nmse <= largest_nmse_of_floats) return;
  const bool quantizes =
      std::ranges::any_of(twins_, [](const auto& one) { return type_of(one.first).is_quantized; });
  // Integers have no NMSE, and their order may be free.
  const bool is_wrong =
      check.nmse > (quantizes ? largest_nmse_of_quantizing : largest_nmse_of_floats);
  check.result = is_wrong ? Check::Result::fail : Check::Result::inconclusive;
  check.reason = "it differs from ggml's CPU backend in " + different;
}

}  // namespace test_ops::watch
