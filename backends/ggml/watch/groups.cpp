#include "backends/ggml/watch/groups.hpp"

#include <charconv>

#include "backends/ggml/watch/windows/set_weights.hpp"

namespace test_ops::watch {
namespace {

/// Those that some backend fuses with others: in norms, routers, soft caps and state spaces.
bool is_fusable(const Tensor* node) {
  if (op_of(node) == "SET_ROWS") return !type_of(node).is_quantized;
  return can_follow_product(node) ||
         is_one_of(node, {"RMS_NORM", "NORM",     "L2_NORM",  "ROPE",     "SUB",      "DIV",
                          "CLAMP",    "SQR",      "SQRT",     "SIN",      "TANH",     "RELU",
                          "GELU",     "SILU",     "SIGMOID",  "SOFTPLUS", "SOFT_MAX", "ARGSORT",
                          "TOP_K",    "GET_ROWS", "SUM_ROWS", "SSM_CONV"});
}

/// Whether the next nodes make a second product of the same activations, and gate one by the other.
bool is_second_half_of_gate(const Group& group, std::span<const Tensor* const> next) {
  if (std::ranges::count_if(group.nodes, is_product) != 1 ||
      group.nodes[0]->src[1] != next[0]->src[1])
    return false;
  const auto after = next.subspan(1);
  const auto gate = std::ranges::find_if(
      after, [](const Tensor* node) { return is_glu(node) || !can_follow_product(node); });
  return gate != after.end() && is_glu(*gate) && reads(*gate, group.nodes.back());
}

bool joins(const Group& group, std::span<const Tensor* const> next, const Fusions& fusions) {
  const Tensor* node = next[0];
  const Tensor* last = group.nodes.back();
  if (group.nodes.size() == largest_group) return false;
  if (fusions.found.contains(seam_between(last, node))) return true;
  if (!fusions.wide) return op_of(last) == "RMS_NORM" && op_of(node) == "MUL" && reads(node, last);
  if (is_product(node)) return is_second_half_of_gate(group, next);
  const bool continues =
      std::ranges::any_of(group.nodes, [&](auto* one) { return reads(node, one); });
  return continues && (is_product(group.nodes[0]) ? can_follow_product(node)
                                                  : is_fusable(last) && is_fusable(node));
}

int64_t number_at(std::string_view text) {
  int64_t number = -1;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

}  // namespace

std::vector<const Tensor*> Group::operands() const {
  std::vector<const Tensor*> found;
  for (const Tensor* node : nodes) {
    for (const Tensor* source : sources_of(node)) {
      if (!holds(origin_of(source)) && std::ranges::count(found, source) == 0)
        found.push_back(source);
    }
  }
  return found;
}

std::vector<const Tensor*> Group::updated_operands() const {
  const Tensor* node = nodes.back();
  if (op_of(node) != "OPT_STEP_ADAMW") return {};
  return {node->src[2], node->src[3]};
}

uint64_t Group::signature() const {
  Hash hash;
  for (const Tensor* node : nodes) hash.add_form(node);
  return hash.value();
}

uint64_t Group::identity() const {
  Hash hash;
  hash.add(signature());
  hash.add(name_of(nodes.back()));
  for (const Tensor* operand : operands()) {
    if (is_weights(operand)) hash.add(reinterpret_cast<uintptr_t>(operand->data));
    for (const Tensor* node : nodes) hash.add(overlap(node, operand) ? 1 : 0);
  }
  return hash.value();
}

uint64_t seam_between(const Tensor* node, const Tensor* next) {
  Hash hash;
  for (const Tensor* one : {node, next}) {
    hash.add(op_of(one));
    hash.add(one->type);
  }
  hash.add(reads(next, node) ? 1 : 0);
  return hash.value();
}

std::vector<Group> groups_of(Nodes graph, const Fusions& fusions) {
  const std::vector<size_t> indices = computing_nodes(graph);
  std::vector<const Tensor*> computing;
  for (const size_t index : indices) computing.push_back(graph[index]);
  std::vector<Group> groups;
  for (size_t i = 0; i < computing.size(); ++i) {
    if (groups.empty()) {
      groups.push_back({0, graph.size(), {}});
    } else if (!joins(groups.back(), std::span(computing).subspan(i), fusions)) {
      groups.back().end = indices[i];
      groups.push_back({indices[i], graph.size(), {}});
    }
    groups.back().nodes.push_back(computing[i]);
  }
  return groups;
}

int64_t layer_in_name(const Tensor* tensor) {
  const std::string_view name = name_of(tensor);
  if (const size_t block = name.find("blk."); block != std::string_view::npos)
    return number_at(name.substr(block + 4));
  const size_t dash = name.rfind('-');
  return dash == std::string_view::npos ? -1 : number_at(name.substr(dash + 1));
}

int64_t layer_of(const Tensor* last, Nodes graph) {
  auto next = std::find(graph.rbegin(), graph.rend(), last);
  // A tensor-parallel device runs nodes of its own, which have the same names.
  if (next == graph.rend())
    next = std::find_if(graph.rbegin(), graph.rend(), [&](const Tensor* node) {
      return node->op == last->op && name_of(node) == name_of(last);
    });
  for (; next != graph.rend(); ++next) {
    const Tensor* node = *next;
    if (name_of(node).starts_with("result_")) break;
    if (is_view(node)) continue;
    if (const int64_t layer = layer_in_name(node); layer >= 0) return layer;
    for (const Tensor* source : node->src) {
      if (source != nullptr && source->op == 0 && layer_in_name(source) >= 0)
        return layer_in_name(source);
    }
  }
  return -1;
}

}  // namespace test_ops::watch
