#include "backends/ggml/watch/groups.hpp"

#include <bit>
#include <charconv>

namespace test_ops::watch {
namespace {

constexpr size_t largest_group = 16;

/// Those that some backend applies to a product before it stores it.
bool can_follow_product(const Tensor* node) {
  return is_glu(node) || is_one_of(node, {"ADD", "ADD_ID", "MUL", "SCALE"});
}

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

bool joins(const Group& group, std::span<const Tensor* const> next, bool wide) {
  const Tensor* node = next[0];
  const Tensor* last = group.nodes.back();
  if (!wide) return op_of(last) == "RMS_NORM" && op_of(node) == "MUL" && reads(node, last);
  if (group.nodes.size() == largest_group) return false;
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

/// As in "ffn_up-12" and "blk.12.ffn_up.weight".
int64_t layer_in_name(const Tensor* tensor) {
  const std::string_view name = program_ggml().get_name(tensor);
  if (const size_t block = name.find("blk."); block != std::string_view::npos)
    return number_at(name.substr(block + 4));
  const size_t dash = name.rfind('-');
  return dash == std::string_view::npos ? -1 : number_at(name.substr(dash + 1));
}

}  // namespace

std::vector<const Tensor*> Group::operands() const {
  std::vector<const Tensor*> found;
  for (const Tensor* node : nodes) {
    for (size_t i = 0; i < std::size(node->src); ++i) {
      const Tensor* source = node->src[i];
      if (source != nullptr && !is_destination(node, i) && !holds(origin_of(source)) &&
          std::ranges::count(found, source) == 0)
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
  uint64_t hash = 0;
  const auto mix = [&](uint64_t value) {
    hash = (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15;
  };
  for (const Tensor* node : nodes) {
    mix(reinterpret_cast<uintptr_t>(op_of(node).data()));
    mix(node->type);
    for (const int32_t parameter : std::span(node->op_params).first(4)) mix(parameter);
    for (const Tensor* source : node->src) {
      if (source == nullptr) continue;
      mix(source->type);
      mix(source->nb[1] > source->nb[2] ? 1 : 0);
      // Counts of tokens vary freely, so above 16 only their order of size counts.
      const bool is_weight = is_product(node) && source == node->src[0] && !is_view(source);
      for (const uint64_t size : source->ne)
        mix(is_weight || size <= 16 ? size : 16 + std::bit_width(size));
    }
  }
  return hash;
}

std::vector<Group> groups_of(Nodes graph, bool wide) {
  // The versions that have this flag leave out the nodes without it.
  const auto is_flagged = [](const Tensor* node) {
    return (node->flags & ggml::flag_compute) != 0;
  };
  const bool has_flags = std::ranges::any_of(graph, is_flagged);
  std::vector<const Tensor*> computing;
  std::vector<size_t> indices;
  for (size_t i = 0; i < graph.size(); ++i) {
    const Tensor* node = graph[i];
    if (is_view(node) || node->op == 0 || std::ranges::count(node->ne, 0) > 0 ||
        (has_flags && !is_flagged(node)))
      continue;
    computing.push_back(node);
    indices.push_back(i);
  }
  std::vector<Group> groups;
  for (size_t i = 0; i < computing.size(); ++i) {
    if (groups.empty()) {
      groups.push_back({0, graph.size(), {}});
    } else if (!joins(groups.back(), std::span(computing).subspan(i), wide)) {
      groups.back().end = indices[i];
      groups.push_back({indices[i], graph.size(), {}});
    }
    groups.back().nodes.push_back(computing[i]);
  }
  return groups;
}

int64_t layer_of(const Tensor* last, Nodes graph) {
  for (auto next = std::find(graph.rbegin(), graph.rend(), last); next != graph.rend(); ++next) {
    const Tensor* node = *next;
    if (std::string_view(program_ggml().get_name(node)).starts_with("result_")) break;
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
