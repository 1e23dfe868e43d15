#include "backends/ggml/scheduling/tensor_split.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "ops/graph/operators.hpp"

namespace test_ops::ggml {
namespace {

bool is_product(const Node& node) {
  return node.is(ops::mul_mat) || node.is(ops::mul_mat_id);
}

/// The bytes over which an axis runs.
int64_t span_of(const Layout& layout, size_t axis) {
  return layout.shape[axis] / (axis == 0 ? layout.type.block_size : 1) * layout.strides[axis];
}

/// One pass over a graph's nodes. Storages that meet in a node form a set, which is divided in one
/// ratio.
class SplitSearch {
 public:
  SplitSearch(const Graph& graph, FirstSplit first, const std::set<size_t>& whole_products)
      : graph_(graph),
        first_(first),
        whole_products_(whole_products),
        splits_(graph.storages.size()) {}

  /// The products whose slices reach a node that cannot take them; empty if there are none.
  std::set<size_t> run() {
    for (node_ = 0; node_ < graph_.nodes.size(); ++node_) {
      const Node& node = graph_.nodes[node_];
      set_ = {};
      for (const auto& input : node.inputs) {
        if (input) join(input->storage);
      }
      join(node.output.storage);
      if (set_.products.empty()) {
        if (is_product(node) && !whole_products_.contains(node_)) begin_at(node);
      } else if (!pass_through(node)) {
        return set_.products;
      }
      for (std::optional<Split>& split : splits_) {
        if (split && set_.products.contains(*split->set.products.begin())) split->set = set_;
      }
    }
    return {};
  }

  TensorSplit divided(const std::vector<double>& shares) const {
    const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
    TensorSplit result(splits_.size());
    for (size_t storage = 0; storage < splits_.size(); ++storage) {
      const std::optional<Split>& split = splits_[storage];
      if (!split) continue;
      const int64_t units = split->set.units;
      const int64_t unit = graph_.storages[storage].layout.shape[split->axis] / units;
      Slices& slices = result[storage].emplace(Slices{split->axis, {}});
      double reached = 0;
      int64_t start = 0;
      for (const double share : shares) {
        const int64_t end = std::llround((reached += share) / total * static_cast<double>(units));
        slices.sizes.push_back((end - std::exchange(start, end)) * unit);
      }
    }
    return result;
  }

 private:
  struct Set {
    /// The nodes at which its division began.
    std::set<size_t> products;
    /// The most equal parts that each of its storages has, such as heads or blocks; 0 for any.
    int64_t units = 0;
  };
  struct Split {
    size_t axis;
    Set set;
  };

  void join(size_t storage) {
    if (const std::optional<Split>& split = splits_[storage]) {
      set_.products.insert(split->set.products.begin(), split->set.products.end());
      set_.units = std::gcd(set_.units, split->set.units);
    }
  }

  void note_units(const Layout& layout, size_t axis) {
    set_.units =
        std::gcd(set_.units, layout.shape[axis] / (axis == 0 ? layout.type.block_size : 1));
  }

  bool is_split(const View& view) const { return splits_[view.storage].has_value(); }
  bool is_whole(const View& view) const {
    return view.layout == graph_.storages[view.storage].layout;
  }

  /// The axis of a view along which its storage is divided, if it is, and if the view has one.
  std::optional<size_t> axis_of(const View& view) {
    const Layout& whole = graph_.storages[view.storage].layout;
    const std::optional<Split>& split = splits_[view.storage];
    if (!split || view.layout.elements() != whole.elements()) return std::nullopt;
    for (size_t axis = 0; axis < whole.shape.size(); ++axis) {
      const bool is_that = is_whole(view)
                               ? axis == split->axis
                               : view.layout.shape[axis] > 1 &&
                                     span_of(view.layout, axis) == span_of(whole, split->axis);
      if (!is_that) continue;
      note_units(view.layout, axis);
      return axis;
    }
    return std::nullopt;
  }

  /// Whether it is all of an input that no earlier node has taken whole.
  bool is_free(const View& view) const {
    return is_whole(view) && graph_.holds_input(view.storage) &&
           std::ranges::none_of(std::span(graph_.nodes).first(node_),
                                [&](const Node& node) { return node.reads(view.storage); });
  }

  bool divide(const View& view, size_t axis) {
    if (is_split(view)) return axis_of(view) == axis;
    if (!is_whole(view) || axis == 3) return false;
    note_units(view.layout, axis);
    splits_[view.storage] = {axis, set_};
    return true;
  }

  bool divide_input(const View& view, size_t axis) {
    return (is_split(view) || is_free(view)) && divide(view, axis);
  }

  void begin_at(const Node& node) {
    const View& weights = node.inputs[0].value();
    const View& activations = node.inputs[1].value();
    if (!graph_.holds_whole_weights(weights.storage) || !is_free(weights) ||
        !is_whole(node.output) || node.output.layout.elements() == 0 ||
        (first_ == FirstSplit::by_k && !is_free(activations)))
      return;
    set_.products = {node_};
    divide(weights, first_ == FirstSplit::by_k ? 0 : 1);
    divide(first_ == FirstSplit::by_k ? activations : node.output, 0);
  }

  bool pass_through(const Node& node) {
    if (node.op->has(Trait::only_renames)) return true;
    const View& first = node.inputs[0].value();
    const auto others_are_whole = [&](size_t from) {
      return std::ranges::none_of(std::span(node.inputs).subspan(from),
                                  [&](const auto& input) { return input && is_split(*input); });
    };
    if (is_product(node))
      return axis_of(node.inputs[1].value()) == 0 && others_are_whole(2) &&
             graph_.holds_whole_weights(first.storage) && divide_input(first, 0);
    if (node.is(ops::flash_attn_ext)) return pass_through_attention(node);
    if (node.is(ops::set_rows))
      return axis_of(first) == 0 && !is_split(node.inputs[1].value()) &&
             divide_input(node.output, 0);
    if (node.is(ops::rms_norm) || node.is(ops::norm) || node.is(ops::l2_norm) || node.is(ops::rope))
      return axis_of(first) == 1 && others_are_whole(1) && divide(node.output, 1);
    return node.op->family == Family::elementwise && pass_through_elements(node);
  }

  /// Each device takes whole heads.
  bool pass_through_attention(const Node& node) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const std::optional<View>& input = node.inputs[i];
      const bool is_shared_mask =
          i == 3 && input && !is_split(*input) && input->layout.shape[2] == 1;
      if (input && !is_shared_mask && (i >= 3 || axis_of(*input) != 2)) return false;
    }
    return divide(node.output, 1);
  }

  bool pass_through_elements(const Node& node) {
    const View& first = node.inputs[0].value();
    const std::optional<size_t> axis = axis_of(first);
    if (!axis || first.layout.shape != node.output.layout.shape) return false;
    for (const auto& input : std::span(node.inputs).subspan(1)) {
      if (!input || input->layout.type.integer()) continue;
      const bool is_broadcast =
          input->layout.shape[*axis] == 1 && !is_split(*input) && first.layout.shape[*axis] > 1;
      if (!is_broadcast &&
          (input->layout.shape[*axis] != first.layout.shape[*axis] || !divide_input(*input, *axis)))
        return false;
    }
    return divide(node.output, *axis);
  }

  const Graph& graph_;
  FirstSplit first_;
  const std::set<size_t>& whole_products_;
  std::vector<std::optional<Split>> splits_;
  size_t node_ = 0;
  /// That of the current node's operands.
  Set set_;
};

}  // namespace

TensorSplit split_tensors(const Graph& graph, FirstSplit first, const std::vector<double>& shares) {
  for (std::set<size_t> whole_products;;) {
    SplitSearch search(graph, first, whole_products);
    std::set<size_t> failed = search.run();
    if (failed.empty()) return search.divided(shares);
    whole_products.merge(failed);
  }
}

}  // namespace test_ops::ggml
