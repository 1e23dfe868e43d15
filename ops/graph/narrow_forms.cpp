#include "ops/graph/narrow_forms.hpp"

#include <algorithm>

namespace test_ops {

std::string narrow_form(const Graph& graph) {
  constexpr std::array<std::string_view, 6> only_f32 = {"RMS_NORM",   "NORM",     "L2_NORM",
                                                        "GROUP_NORM", "SOFT_MAX", "FLASH_ATTN_EXT"};
  for (const Node& node : graph.nodes) {
    const bool is_rope = node.op == "ROPE";
    if (!is_rope && std::ranges::count(only_f32, node.op) == 0) continue;
    const std::string& type = node.inputs[0].value().layout.type.name;
    if (type == "bf16" || (type == "f16" && !is_rope)) return std::string(node.op) + " in " + type;
  }
  return {};
}

}  // namespace test_ops
