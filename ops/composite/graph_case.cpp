#include "ops/composite/graph_case.hpp"

#include <algorithm>
#include <numeric>

#include "ops/cases/logs/case_log.hpp"
#include "ops/composite/graph_data.hpp"
#include "ops/composite/judged_tensors.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

std::string first_missing_variant(const LoweredScript& lowered, bool checks_operands) {
  const std::string variant = lowered.graph.missing_variant();
  return variant.empty() && checks_operands ? lowered.graph.uncommon_type() : variant;
}

/// The measure of each node that a case can stand for.
template <typename Number>
std::vector<Number> measures(const std::vector<Case>& nodes, Number (*measure)(const Case&)) {
  std::vector<Number> all = {0};
  for (const Case& node : nodes) {
    if (is_valid(node)) all.push_back(measure(node));
  }
  return all;
}

double total(const std::vector<double>& all) {
  return std::accumulate(all.begin(), all.end(), 0.0);
}

}  // namespace

GraphCase::GraphCase(const Script& script, const Types& types) {
  const std::string text = script.text();
  require(text.size() < longest_case_text, "a graph's text must be under {} characters",
          longest_case_text);
  const bool is_sequence = text.find(arrow) != std::string::npos;
  const auto side = [&](bool earlier) {
    return lower(Script::parse(one_side(text, earlier)), types);
  };
  // Workers and replays get only the text, so the graph is made from it here too.
  Contents made{text, {Type{}}, side(false), script.checks_operands};
  const auto note_types = [&](const Graph& graph) {
    for (const Storage& storage : graph.storages) {
      if (std::ranges::count(made.types, storage.layout.type) == 0)
        made.types.push_back(storage.layout.type);
    }
  };
  note_types(made.later.graph);
  if (is_sequence) {
    const Graph& earlier =
        made.earlier.emplace(with_context("before the arrows", [&] { return side(true); })).graph;
    require(earlier.storages.size() == made.later.graph.storages.size(),
            "the two graphs of a sequence must have as many tensors with memory of their own");
    require(earlier.bytes() <= max_case_bytes, "the earlier graph is over the memory limit");
    note_types(earlier);
    made.later.graph.earlier = std::make_shared<const Graph>(earlier);
  }
  contents_ = std::make_shared<const Contents>(std::move(made));
}

std::optional<GraphCase> GraphCase::if_judged(const Script& script, const Types& types) {
  try {
    GraphCase made(script, types);
    if (made.missing_variant().empty()) return made;
    return std::nullopt;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

GraphCase GraphCase::as_built(Script script, const Types& types) {
  if (const auto usual = if_judged(script, types)) return *usual;
  script.checks_operands = false;
  return {script, types};
}

const GraphCase::Contents& GraphCase::contents() const {
  if (contents_) return *contents_;
  // It is made late, since its nodes need the registry that holds it.
  static const GraphCase usual(Script::parse("x=f32[64,5],w=f32[64],n=rms_norm[x],y=mul[n,w]"),
                               known_types());
  return *usual.contents_;
}

std::vector<Case> GraphCase::node_cases() const {
  std::vector<Case> cases;
  for (const auto& node : lowered().node_cases) {
    if (node) cases.push_back(*node);
  }
  return cases;
}

GraphCase GraphCase::with_intermediates() const {
  Contents kept = contents();
  Graph& graph = kept.later.graph;
  std::vector<size_t> all(graph.storages.size());
  std::iota(all.begin(), all.end(), 0);
  graph.outputs = judged_tensors(graph, all);
  // An allocator would keep the earlier graph's layout, in which the intermediates overlap.
  graph.earlier.reset();
  graph.staging.reset();
  GraphCase result;
  result.contents_ = std::make_shared<const Contents>(std::move(kept));
  return result;
}

std::string GraphCase::missing_variant() const {
  const std::string variant = first_missing_variant(lowered(), contents().checks_operands);
  const auto& earlier = contents().earlier;
  return variant.empty() && earlier ? first_missing_variant(*earlier, contents().checks_operands)
                                    : variant;
}

double GraphCase::work() const {
  return total(measures(node_cases(), work_of));
}

double GraphCase::flops() const {
  return total(measures(node_cases(), flops_of));
}

int64_t GraphCase::scratch_bytes() const {
  // The bounds of an element take 40 bytes, and a node may hold its own twice over.
  int64_t bounds = 0;
  for (const Node& node : lowered().graph.nodes)
    bounds += 80 * lowered().graph.storages[node.output.storage].layout.elements();
  const int64_t largest = std::ranges::max(measures(node_cases(), test_ops::scratch_bytes));
  const auto& earlier = contents().earlier;
  return bounds + largest + (earlier ? 3 * earlier->graph.bytes() : 0);
}

void GraphCase::generate(const Sample& sample) const {
  draw_graph_inputs(lowered().uses, sample);
}

void GraphCase::generate_earlier(const Sample& sample) const {
  draw_graph_inputs(contents().earlier.value().uses, sample);
}

}  // namespace test_ops
