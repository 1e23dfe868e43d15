#include "harness/findings/model_likeness.hpp"

namespace test_ops {
namespace {

bool has_model_shape(const Layout& layout) {
  constexpr int64_t least_row = 64;
  constexpr int64_t largest_vocabulary = 1 << 18;
  constexpr int64_t most_heads = 512;
  const Shape& shape = layout.shape;
  if (layout.type.integer()) return shape[2] == 1 && shape[3] == 1;
  return shape[0] % least_row == 0 && shape[0] <= largest_vocabulary &&
         shape[1] <= largest_vocabulary && shape[2] <= most_heads && shape[3] == 1;
}

bool is_dense(const Layout& layout) {
  return layout.strides == Layout::dense(layout.type, layout.shape).strides;
}

bool is_like_a_models(const Node& node) {
  // These read caches, and heads that are permuted.
  const bool takes_views = node.op->multiplies() || node.op->family == Family::attention ||
                           node.op->family == Family::rope;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (!node.inputs[i]) continue;
    const Layout& layout = node.inputs[i]->layout;
    // Only weights, caches and masks have other types.
    const bool is_activation = node.op->multiplies() ? i == 1 : i == 0;
    if (!has_model_shape(layout) || (!takes_views && !is_dense(layout)) ||
        (is_activation && layout.type.name != "f32" && node.op->family != Family::movement))
      return false;
  }
  return is_dense(node.output.layout);
}

}  // namespace

bool is_like_a_model(const Case& subject) {
  const int64_t memory = subject.arrangement.kind;
  const bool lies_as_usual = memory == Arrangement::usual || memory == Arrangement::reused ||
                             memory == Arrangement::written;
  return lies_as_usual && !subject.gradient &&
         std::ranges::all_of(graph_of(subject).nodes, is_like_a_models);
}

}  // namespace test_ops
