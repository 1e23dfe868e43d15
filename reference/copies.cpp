#include "reference/copies.hpp"

#include <algorithm>

#include "ops/memory/host_storages.hpp"
#include "ops/memory/staging.hpp"
#include "reference/evaluate.hpp"

namespace test_ops {

bool last_copy_stands_alone(const Graph& graph, const Sample& sample) {
  const Staging few = with_copies(graph, graph.staging->repeated, 2);
  const HostStorages memory(few.graph);
  std::vector<std::byte*> addresses = sample.operands.storages;
  for (const Staging::Piece& piece : few.pieces) {
    addresses[piece.storage] = memory.operands.storages[piece.storage];
    for (const int64_t offset : {piece.device_offset, piece.last_offset()})
      std::copy_n(sample.operands.storages[piece.storage] + piece.host_offset, piece.bytes,
                  addresses[piece.storage] + offset);
  }
  Sample doubled = sample;
  doubled.operands = bind_operands(few.graph, addresses);
  const Method plain{.products = ReferenceMode::plain_loops};
  const Values alone = evaluate_outputs(graph, sample, plain);
  const Values both = evaluate_outputs(few.graph, doubled, plain);
  int64_t first = 0;
  for (const View& output : graph.outputs) {
    const int64_t count = output.layout.elements();
    // The first copy has one after it, and the second one before it.
    for (const int64_t start : {2 * first, 2 * first + count}) {
      if (!are_alike(std::span(alone).subspan(first, count), std::span(both).subspan(start, count)))
        return false;
    }
    first += count;
  }
  return true;
}

}  // namespace test_ops
