// The functions that take the place of ggml's own in test-backend-ops, through LD_PRELOAD.
//
// For each case the program makes a context, builds the graph in it, and asks whether the backend
// supports each tensor. If it does not, the program prints the case's name and goes on.

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <optional>
#include <random>

#include "backends/ggml/peer/preload/answer.hpp"
#include "backends/ggml/peer/preload/reference_run.hpp"
#include "backends/system/system.hpp"

namespace test_ops::ggml::peer {
namespace {

/// The case that the program is building.
struct CurrentCase {
  int64_t printed = 0;
  const Context* context = nullptr;
  std::vector<Tensor*> roots{};
  bool is_counted = false;
};

CurrentCase current;
int64_t cases_seen = 0;
/// That of the case which is to run, once it has come.
std::optional<CaseGraph> chosen;

void answer_with_text(Part part, std::string_view text) {
  answer(part, std::as_bytes(std::span(text)));
}

[[gnu::constructor]] void greet() {
  die_with_parent();
  Dl_info info{};
  const bool has_ggml = dladdr(watch::original_function("ggml_init"), &info) != 0;
  answer_with_text(Part::library, has_ggml ? info.dli_fname : "");
  if (!has_ggml) _exit(0);
  // Its cases must come in order, and on one thread.
  unsetenv("TEST_ARG_PARALLEL_WORKERS");
  unsetenv("TEST_ARG_HARDWARE_CONCURRENCY");
  setenv("GGML_NO_BACKTRACE", "1", 0);
  if (orders().number != every_case) return;
  for (const std::string& symbol : program_symbols()) {
    if (symbol.starts_with("ggml_")) answer_with_text(Part::symbol, symbol);
  }
}

void count_case() {
  current.is_counted = true;
  if (const std::string& problem = watch::program_ggml().problem; !problem.empty()) {
    answer_with_text(Part::problem, problem);
    _exit(0);
  }
  if (orders().number == every_case) {
    const CaseGraph graph(current.context, current.roots);
    answer(Part::graph, std::as_bytes(std::span(graph.seen)), current.printed);
  } else if (cases_seen == orders().number) {
    chosen.emplace(current.context, current.roots);
    std::srand(static_cast<unsigned>(orders().seed));
  }
  ++cases_seen;
}

}  // namespace

extern "C" {

Context* ggml_init(InitParams parameters) {
  if (!chosen) current = {.printed = orders().number == every_case ? printed_so_far() : 0};
  return watch::program_ggml().init(parameters);
}

void ggml_build_forward_expand(ComputeGraph* graph, Tensor* root) {
  current.roots.push_back(root);
  watch::program_ggml().build_forward_expand(graph, root);
}

Tensor* ggml_get_first_tensor(const Context* context) {
  current.context = context;
  return watch::program_ggml().get_first_tensor(context);
}

bool ggml_backend_supports_op(Queue* backend, const Tensor* tensor) {
  if (!current.is_counted && current.context != nullptr) count_case();
  if (!chosen) return false;
  if (!call_ggml<bool>(__func__, backend, tensor)) _exit(0);
  return true;
}

/// A case may leave a tensor as it finds it.
Buffer* ggml_backend_alloc_ctx_tensors(Context* context, Queue* backend) {
  auto* buffer = call_ggml<Buffer*>(__func__, context, backend);
  if (buffer != nullptr) call_ggml<void>("ggml_backend_buffer_clear", buffer, uint8_t{0});
  return buffer;
}

/// The program has put its second backend into the reference mode.
bool ggml_backend_compare_graph_backend(Queue* /*tested*/, Queue* cpu, ComputeGraph* graph,
                                        decltype(Comparison::compare) compare, void* state) {
  run_reference(chosen.value(), cpu, graph, {compare, state});
  _exit(0);
}
}

// The program seeds its data from std::random_device, on as many threads as there are cores. These
// take the place of both in libstdc++ and in libc++, so that a replay gets the same data.

unsigned seeded_word() __asm__("_ZNSt13random_device9_M_getvalEv");
unsigned seeded_word() {
  static std::mt19937_64 words(orders().seed);
  return static_cast<unsigned>(words());
}

unsigned seeded_word_of_libcxx() __asm__("_ZNSt3__113random_deviceclEv");
unsigned seeded_word_of_libcxx() {
  return seeded_word();
}

unsigned one_core() __asm__("_ZNSt6thread20hardware_concurrencyEv");
unsigned one_core() {
  return 1;
}

unsigned one_core_of_libcxx() __asm__("_ZNSt3__16thread20hardware_concurrencyEv");
unsigned one_core_of_libcxx() {
  return 1;
}

}  // namespace test_ops::ggml::peer
