#include "ops/memory/arrangement.hpp"

#include "ops/memory/restriding.hpp"
#include "ops/memory/staging.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

constexpr auto arrangement_kinds =
    std::to_array<Choice>({{"usual", Arrangement::usual},
                           {"shifted", Arrangement::shifted},
                           {"row_gaps", Arrangement::row_gaps},
                           {"batch_gaps", Arrangement::batch_gaps},
                           {"sliced", Arrangement::sliced},
                           {"permuted", Arrangement::middle_swapped},
                           {"rotated", Arrangement::rotated},
                           {"transposed", Arrangement::transposed},
                           {"sliced_transposed", Arrangement::sliced_transposed},
                           {"channels_first", Arrangement::channels_first},
                           {"stepped", Arrangement::stepped},
                           {"reused", Arrangement::reused},
                           {"written", Arrangement::written},
                           {"far", Arrangement::far},
                           {"farther", Arrangement::farther},
                           {"last", Arrangement::last},
                           {"contended", Arrangement::contended}});

Spacing spacing_of(int64_t kind) {
  switch (kind) {
    case Arrangement::shifted:
      return {.lead = 1};
    case Arrangement::row_gaps:
      return {.gaps = {1, 0, 0, 0}};
    case Arrangement::batch_gaps:
      return {.gaps = {0, 1, 0, 0}};
    // Rows that were aligned stay so, and keep their vector loads.
    case Arrangement::sliced:
      return {.gaps = {16, 2, 1, 0}, .lead = 16};
    case Arrangement::middle_swapped:
      return {.order = {0, 2, 1, 3}};
    case Arrangement::rotated:
      return {.order = {0, 3, 1, 2}};
    case Arrangement::transposed:
      return {.order = {1, 0, 2, 3}};
    case Arrangement::sliced_transposed:
      return {.order = {1, 0, 2, 3}, .gaps = {3, 1, 0, 0}, .lead = 1};
    case Arrangement::channels_first:
      return {.order = {2, 0, 1, 3}};
    default:
      return {.step = 2};
  }
}

void leave_to_allocator(Graph& graph, const View& input) {
  require(graph.holds_input(input.storage) && !graph.holds_output(input.storage),
          "only an input that is not written can be reused");
  graph.reuses_memory = true;
  graph.storages[input.storage].outlives_graph = false;
}

void arrange_one(Graph& graph, const View& view, int64_t kind) {
  if (kind == Arrangement::reused) return leave_to_allocator(graph, view);
  if (kind == Arrangement::written) return put_writer_before(graph, view);
  if (kind == Arrangement::far) return spread_past(graph, view, narrow_offset_end);
  if (kind == Arrangement::farther) return spread_past(graph, view, 2 * narrow_offset_end);
  if (kind == Arrangement::last) return repeat_past(graph, view, narrow_offset_end);
  respace(graph, view, spacing_of(kind));
}

/// Each input that can, or if none can, the complaint of the first.
void arrange_all(Graph& graph, int64_t kind) {
  std::string complaint = "this op has no input";
  bool has_arranged = false;
  for (size_t input = graph.inputs.size(); input-- > 0;) {
    if (!graph.inputs[input]) continue;
    try {
      Graph changed = graph;
      arrange_one(changed, graph.inputs[input].value(), kind);
      graph = std::move(changed);
      has_arranged = true;
    } catch (const std::invalid_argument& error) {
      complaint = error.what();
    }
  }
  require(has_arranged, "{}", complaint);
}

}  // namespace

Fields Arrangement::fields() {
  Field memory = named_field("memory", kind, arrangement_kinds);
  memory.shown = Shown::never;
  memory.on_request = true;
  return {memory, later_key("memory_of", &tensor)};
}

Inputs arranged_tensors(const Graph& graph) {
  Inputs tensors = graph.inputs;
  tensors.emplace_back(graph.outputs.front());
  return tensors;
}

Graph arranged(Graph graph, const Arrangement& arrangement) {
  const auto kind = arrangement.kind;
  const auto tensor = arrangement.tensor;
  if (arrangement == Arrangement{}) return graph;
  require(!graph.staging, "this op takes only the usual memory");
  require_choice("memory", kind, arrangement_kinds);
  require(kind != Arrangement::usual, "memory_of needs a value for memory");
  with_context(fmt::format("memory={}", arrangement_kinds.at(kind).name), [&] {
    if (kind == Arrangement::contended) {
      require(tensor == Arrangement::every_tensor, "it takes no memory_of");
      return add_rival(graph);
    }
    for (Storage& storage : graph.storages) storage.outlives_graph = true;
    if (tensor == Arrangement::every_tensor && kind < Arrangement::far)
      return arrange_all(graph, kind);
    const Inputs tensors = arranged_tensors(graph);
    // Each of the large tensors takes gigabytes, so there the default is the first alone.
    const int64_t index = tensor == Arrangement::every_tensor ? 0 : tensor;
    require(index >= 0 && index < std::ssize(tensors) && tensors[index],
            "memory_of must be the number of an input, from 0, or {} for the result",
            graph.inputs.size());
    arrange_one(graph, tensors[index].value(), kind);
  });
  return graph;
}

}  // namespace test_ops
