#include "backends/arena.hpp"

#include <algorithm>

namespace test_ops {

Arena::Arena(Graph case_graph, const Placement& placement, int64_t slot_count)
    : graph(std::move(case_graph)), slots(slot_count) {
  constexpr int64_t guard_bytes = 256;
  const int64_t alignment = std::max(placement.alignment, guard_bytes);
  const auto add_guard = [&] {
    slot_bytes = (slot_bytes + guard_bytes + alignment - 1) / alignment * alignment;
  };
  add_guard();
  for (size_t i = 0; i < graph.storages.size(); ++i) {
    offsets.push_back(slot_bytes);
    claimed.push_back(placement.claimed.empty() ? graph.storages[i].layout.extent()
                                                : placement.claimed[i]);
    if (graph.earlier)
      claimed.back() = std::max(claimed.back(), graph.earlier->storages[i].layout.extent());
    slot_bytes += claimed.back();
    add_guard();
  }
}

Operands Arena::operands(std::byte* base, int64_t slot) const {
  std::vector<std::byte*> addresses;
  for (size_t i = 0; i < offsets.size(); ++i) addresses.push_back(base + offset(slot, i));
  return bind_operands(graph, addresses);
}

}  // namespace test_ops
