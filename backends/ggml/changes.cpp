#include "backends/ggml/changes.hpp"

#include "backends/backend.hpp"
#include "backends/ggml/graph.hpp"
#include "backends/ggml/library/op_names.hpp"
#include "backends/system/system.hpp"
#include "ops/graph/operators.hpp"

namespace test_ops::ggml {

std::vector<std::string> unknown_setters(const Library& library) {
  static const std::vector<std::string> known = {"ggml_flash_attn_ext_add_sinks",
                                                 "ggml_flash_attn_ext_set_n_kv_max",
                                                 "ggml_flash_attn_ext_set_prec",
                                                 "ggml_mul_mat_set_hint",
                                                 "ggml_mul_mat_set_prec",
                                                 "ggml_prec_set_acc",
                                                 "ggml_prec_set_src",
                                                 "ggml_rope_set_offset",
                                                 "ggml_rope_set_truncate",
                                                 "ggml_soft_max_add_sinks"};
  std::vector<std::string> owners = computing_op_names(library);
  owners.emplace_back("PREC");
  std::vector<std::string> unknown;
  for (const std::string& symbol : symbols_beside(reinterpret_cast<void*>(library.op_name))) {
    const size_t verb = std::min(symbol.find("_set_"), symbol.find("_add_"));
    constexpr std::string_view prefix = "ggml_";
    if (!symbol.starts_with(prefix) || verb == std::string::npos || verb < prefix.size()) continue;
    const std::string owner = uppercase(symbol.substr(prefix.size(), verb - prefix.size()));
    const auto owns_it = [&](const std::string& op) { return (owner + "_").starts_with(op + "_"); };
    if (std::ranges::any_of(owners, owns_it) && std::ranges::count(known, symbol) == 0)
      unknown.push_back(symbol);
  }
  std::ranges::sort(unknown);
  return unknown;
}

std::vector<std::string> ops_with_changed_constructors(const Library& library) {
  std::vector<std::string> changed;
  for (const Operator* op : all_operators()) {
    const Graph graph = graph_of(default_case(op->name));
    try {
      build_tensors(library, library.new_context(context_bytes(library, graph)).get(), graph);
    } catch (const ConstructorChanged& change) {
      changed.emplace_back(change.op);
    } catch (const std::runtime_error&) {
      // Its cases will say why.
    }
  }
  return changed;
}

}  // namespace test_ops::ggml
