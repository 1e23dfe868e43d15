#include "backends/ggml/nodes/node_site.hpp"

#include "backends/backend.hpp"
#include "backends/ggml/import/import.hpp"
#include "backends/ggml/library/op_names.hpp"
#include "backends/ggml/nodes/trapped_call.hpp"

namespace test_ops::ggml {
namespace {

const Tensor* memory_of(const Tensor* tensor) {
  return tensor != nullptr && tensor->view_src != nullptr ? tensor->view_src : tensor;
}

/// Empty if it has the operands that it was given.
std::string source_difference(const NodeSite& site, const Tensor* built) {
  const std::vector<OperandSchema>& operands = site.node.op->operands;
  for (size_t i = 0; i < std::size(built->src); ++i) {
    const Tensor* source = built->src[i];
    const OperandRole role = i < operands.size() ? operands[i].role : OperandRole::values;
    // Older versions have no source for a cache.
    if (role == OperandRole::destination || (role == OperandRole::cache && source == nullptr))
      continue;
    const Tensor* given = i < site.inputs.size() ? site.inputs[i] : nullptr;
    if (source == given) continue;
    // An older signature may take the same memory in another shape.
    if (given == nullptr || reinterpret_cast<uintptr_t>(source) <= 1 ||
        memory_of(source) != memory_of(given))
      return fmt::format("its operand src[{}] is another", i);
  }
  return {};
}

}  // namespace

void* NodeSite::find_function(const std::string& symbol) const {
  if (void* function = ggml.symbol(symbol)) return function;
  // Before this version an op may lack some of its variants, and not every op works in place.
  if (!ggml.is_older_than({1, 0, 0}) && !symbol.ends_with("_inplace") &&
      std::ranges::count(computing_op_names(ggml), node.op->name) > 0)
    throw ConstructorChanged(node.op->name, symbol + " is gone");
  throw Inexpressible("this ggml has no " + symbol);
}

void NodeSite::expect_return(const std::string& name, const std::function<void()>& action) const {
  if (!returns_from(action))
    throw ConstructorChanged(node.op->name, fmt::format("ggml_{} dies on our arguments", name));
}

void NodeSite::read_back(const Tensor* built) const {
  std::string difference = source_difference(*this, built);
  if (difference.empty()) {
    const SeenTensor seen =
        see_tensor(*built, ggml.op_desc(built), *ggml.get_type_traits(built->type));
    difference = attribute_difference(node, seen);
  }
  if (difference.empty()) return;
  throw ConstructorChanged(
      node.op->name,
      fmt::format("{} builds another node than we asked for: {}", *constructor, difference));
}

}  // namespace test_ops::ggml
