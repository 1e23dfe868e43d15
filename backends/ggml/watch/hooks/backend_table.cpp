#include "backends/ggml/watch/hooks/backend_table.hpp"

#include <mutex>
#include <unordered_map>
#include <utility>

#include "backends/ggml/watch/watcher.hpp"

namespace test_ops::watch {
namespace {

using GraphCompute = int(ggml::Queue*, ggml::ComputeGraph*);

template <int slot>
int tell_slot(ggml::Queue* /*backend*/, ggml::ComputeGraph* /*graph*/) {
  return slot;
}

/// The table is private to ggml, and has changed often. So ggml is given a backend in which each
/// word is a function that returns its own index.
template <int... slots>
int slot_of_compute(std::integer_sequence<int, slots...> /*all*/) {
  std::array<GraphCompute*, sizeof...(slots)> probe = {tell_slot<slots>...};
  return program_ggml().backend_graph_compute_async(reinterpret_cast<ggml::Queue*>(probe.data()),
                                                    nullptr);
}

struct Originals {
  std::mutex mutex;
  std::unordered_map<ggml::Queue*, GraphCompute*> functions;
};

Originals& originals() {
  static auto* const all = new Originals;
  return *all;
}

int watched_compute(ggml::Queue* backend, ggml::ComputeGraph* graph) {
  GraphCompute* const compute = [&] {
    const std::lock_guard lock(originals().mutex);
    return originals().functions.at(backend);
  }();
  return watch_graph(backend, graph, [&](auto* part) { return compute(backend, part); });
}

}  // namespace

void hook_backend(ggml::Queue* backend) {
  if (!program_ggml().problem.empty()) return;
  static const int slot = slot_of_compute(std::make_integer_sequence<int, 64>());
  GraphCompute*& entry = reinterpret_cast<GraphCompute**>(backend)[slot];
  const std::lock_guard lock(originals().mutex);
  if (entry != watched_compute)
    originals().functions[backend] = std::exchange(entry, watched_compute);
}

}  // namespace test_ops::watch
