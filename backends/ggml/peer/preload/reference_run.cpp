#include "backends/ggml/peer/preload/reference_run.hpp"

#include <array>
#include <cstring>

#include "backends/ggml/peer/preload/answer.hpp"
#include "backends/poison.hpp"

namespace test_ops::ggml::peer {
namespace {

std::span<std::byte> memory_of(const Tensor* tensor) {
  return {static_cast<std::byte*>(tensor->data), watch::program_ggml().nbytes(tensor)};
}

void answer_with_memory(Part part, const CaseGraph& graph) {
  for (const Tensor* tensor : graph.tensors) {
    if (tensor->view_src == nullptr) answer(part, memory_of(tensor));
  }
}

void poison_results(const CaseGraph& graph) {
  for (const Tensor* tensor : graph.tensors) {
    if (tensor->view_src != nullptr || tensor->op == 0) continue;
    const std::span<std::byte> bytes = memory_of(tensor);
    fill_with(poison, bytes.data(), 0, std::ssize(bytes));
  }
}

void use_one_thread(Queue* cpu) {
  const watch::ProgramGgml& ggml = watch::program_ggml();
  Registry* registry = ggml.backend_dev_backend_reg(ggml.backend_get_device(cpu));
  void* set_threads =
      call_ggml<void*>("ggml_backend_reg_get_proc_address", registry, "ggml_backend_set_n_threads");
  reinterpret_cast<void (*)(Queue*, int)>(set_threads)(cpu, 1);
}

/// A tensor like another, on other memory of the host.
class Twin {
 public:
  Twin(const Tensor* original, void* data) {
    std::memcpy(room_.data(), original, sizeof(Tensor));
    get()->data = data;
  }

  Tensor* get() { return reinterpret_cast<Tensor*>(room_.data()); }

 private:
  /// ggml's struct is longer than the part that we declare.
  std::array<std::max_align_t, 64> room_{};
};

void judge_given_memory(const CaseGraph& graph, const Comparison& comparison) {
  std::vector<std::vector<std::byte>> given(graph.tensors.size());
  for (size_t i = 0; i < given.size(); ++i) {
    if (graph.tensors[i]->view_src != nullptr) continue;
    given[i].resize(memory_of(graph.tensors[i]).size());
    receive(given[i]);
  }
  for (size_t i = 0; i < given.size(); ++i) {
    const SeenTensor& seen = graph.seen[i];
    if (!seen.visible) continue;
    Twin got(graph.tensors[i], given[seen.owner].data() + seen.owner_offset);
    comparison.compare(0, got.get(), graph.tensors[i], comparison.state);
  }
}

/// The program prints its limit when a comparison fails.
void show_limit(const Tensor* result, const Comparison& comparison) {
  std::array<std::array<float, 2>, 2> values = {{{1, 2}, {-2, -4}}};
  std::array twins = {Twin(result, values[0].data()), Twin(result, values[1].data())};
  for (Twin& twin : twins) {
    Tensor& tensor = *twin.get();
    tensor.type = type_f32;
    std::ranges::copy(std::array{2, 1, 1, 1}, tensor.ne);
    std::ranges::copy(std::array{4, 8, 8, 8}, tensor.nb);
  }
  comparison.compare(0, twins[0].get(), twins[1].get(), comparison.state);
}

}  // namespace

void run_reference(const CaseGraph& graph, Queue* cpu, ComputeGraph* computed,
                   const Comparison& comparison) {
  poison_results(graph);
  if (!orders().judges) answer_with_memory(Part::memory_before, graph);
  use_one_thread(cpu);
  if (call_ggml<int>("ggml_backend_graph_compute", cpu, computed) != status_success) return;
  if (!orders().judges) answer_with_memory(Part::memory_after, graph);

  const int64_t printed = printed_so_far();
  if (orders().judges) {
    judge_given_memory(graph, comparison);
  } else {
    show_limit(graph.tensors.back(), comparison);
  }
  printed_so_far();
  answer(Part::comparison, {}, printed);
}

}  // namespace test_ops::ggml::peer
