#include "reference/copies.hpp"

#include <algorithm>

#include "ops/memory/staging.hpp"
#include "reference/evaluate.hpp"

namespace test_ops {
namespace {

/// Products may add their terms in another order.
bool are_alike(std::span<const double> ones, std::span<const double> others) {
  double largest = 0;
  for (const double value : ones)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  return std::ranges::equal(ones, others, [&](double one, double other) {
    return one == other || std::abs(one - other) <= 1e-5 * largest ||
           (std::isnan(one) && std::isnan(other));
  });
}

}  // namespace

bool last_copy_stands_alone(const Graph& graph, const Sample& sample) {
  const Staging few = with_copies(graph, graph.staging->repeated, 2);
  std::vector<std::vector<std::byte>> memory(few.graph.storages.size());
  std::vector<std::byte*> addresses = sample.operands.storages;
  for (const Staging::Piece& piece : few.pieces) {
    std::vector<std::byte>& bytes = memory[piece.storage];
    bytes.resize(few.graph.storages[piece.storage].layout.extent());
    addresses[piece.storage] = bytes.data();
    for (const int64_t offset : {piece.device_offset, piece.last_offset()})
      std::copy_n(sample.operands.storages[piece.storage] + piece.host_offset, piece.bytes,
                  &bytes[offset]);
  }
  Sample doubled = sample;
  doubled.operands = bind_operands(few.graph, addresses);
  const Values alone = evaluate_outputs(graph, sample, {});
  const Values both = evaluate_outputs(few.graph, doubled, {});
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
