#include "backends/ggml/watch/windows/describe.hpp"

#include "backends/ggml/watch/windows/set_weights.hpp"

namespace test_ops::watch {
namespace {

using Role = SeenTensor::Role;

constexpr int64_t most_window_bytes = 256 << 20;

/// Since ggml 1.0, a delta net that has more tokens than snapshots need write only the last.
void require_defined_result(const Tensor* node) {
  const int32_t snapshots = node->op_params[0];
  if (op_of(node) == "GATED_DELTA_NET" && program_ggml().version[0] >= 1 && snapshots > 1 &&
      node->src[2]->ne[2] > snapshots)
    throw Unreadable("ggml leaves its earlier states undefined");
}

class Description {
 public:
  Description(Nodes graph, const Group& group) : graph_(graph), group_(group) {
    for (const Tensor* node : group.nodes) add_node(node);
  }

  void add_values(const TensorBytes& bytes, const Picks& part, Readable readable) {
    std::ranges::for_each(group_.nodes, require_defined_result);
    std::map<const Tensor*, Piece> picked = picked_pieces(group_, bytes, part);
    int64_t total = 0;
    for (size_t i = 0; i < described_.size(); ++i) {
      const SeenTensor& seen = window.tensors[i];
      const bool wanted = seen.role == Role::operand || (seen.visible && readable == Readable::all);
      if (!wanted || described_[i] == nullptr) continue;
      Piece piece = picked[described_[i]];
      piece.tensor = static_cast<int>(i);
      const bool is_listed = listed_.contains(piece.tensor);
      // A mask may have more rows than there are queries.
      if (!is_listed && piece.picks[1].empty() && seen.shape[1] < described_[i]->ne[1]) {
        for (int64_t row = 0; row < seen.shape[1]; ++row) piece.picks[1].push_back(row);
      }
      const Shape shape = picked_shape(seen.shape, piece.picks);
      total += shape[0] / seen.block_size * seen.block_bytes * shape[1] * shape[2] * shape[3];
      if (total > most_window_bytes) throw Unreadable("its tensors are over 256 MiB");
      piece.bytes = is_listed ? bytes.listed_rows(described_[i], listed_.at(piece.tensor))
                              : bytes.packed(described_[i], piece.picks);
      window.pieces.push_back(std::move(piece));
    }
    for (const Tensor* updated : group_.updated_operands()) {
      if (readable != Readable::all) break;
      const auto index =
          static_cast<int>(std::ranges::find(described_, updated) - described_.begin());
      window.pieces.push_back(
          {.tensor = index, .is_update = true, .bytes = TensorBytes().packed(updated, {})});
    }
  }

  Window window;

 private:
  int add(const Tensor* tensor, Role role) {
    SeenTensor seen = ggml::see_tensor(*tensor, op_of(tensor), type_of(tensor));
    seen.role = role;
    seen.name = name_of(tensor);
    window.tensors.push_back(seen);
    described_.push_back(tensor);
    return static_cast<int>(described_.size()) - 1;
  }

  int add_source(const Tensor* source) {
    if (const auto known = std::ranges::find(described_, source); known != described_.end())
      return static_cast<int>(known - described_.begin());
    if (!group_.holds(origin_of(source))) {
      if (const std::string buffer = special_buffer_of(source); !buffer.empty())
        window.location.weights_buffer = {buffer};
      return add(source, Role::operand);
    }
    const int viewed = add_source(source->src[0]);
    const int view = add(source, Role::view);
    window.tensors[view].sources[0] = viewed;
    window.tensors[view].offset =
        static_cast<char*>(source->data) - static_cast<char*>(source->src[0]->data);
    return view;
  }

  /// Attention over a list of the cache's rows for each sequence is plain attention over those
  /// rows.
  void gather_cache(const Tensor* lists, std::array<int, 10>& sources) {
    for (const int cache : {sources[1], sources[2]}) {
      SeenTensor& seen = window.tensors[cache];
      seen.shape = {seen.shape[0], lists->ne[0], seen.shape[2], lists->ne[1]};
      seen.strides = {seen.block_bytes, seen.shape[0] / seen.block_size * seen.block_bytes};
      for (const size_t axis : {2, 3})
        seen.strides[axis] = seen.strides[axis - 1] * seen.shape[axis - 1];
      listed_[cache] = lists;
    }
  }

  void add_node(const Tensor* node) {
    const std::string_view op = op_of(node);
    constexpr size_t kv_rows = 5;
    const bool lists_rows = op == "FLASH_ATTN_EXT" && node->src[kv_rows] != nullptr;
    std::array<int, 10> sources{};
    for (size_t i = 0; i < sources.size(); ++i) {
      const bool is_read =
          node->src[i] != nullptr && !is_destination(node, i) && !(lists_rows && i == kv_rows);
      sources[i] = is_read ? add_source(node->src[i]) : absent;
    }
    if (lists_rows) gather_cache(node->src[kv_rows], sources);
    if (op == "SET_ROWS") sources[2] = add(cache_of(node), Role::operand);
    if (op == "CPY") {
      sources[1] = add(node, Role::operand);
      described_.back() = nullptr;
    }
    const int mask = op == "SOFT_MAX" ? sources[1] : op == "FLASH_ATTN_EXT" ? sources[3] : absent;
    if (mask != absent) window.tensors[mask].shape[1] = node->src[0]->ne[1];
    SeenTensor& seen = window.tensors[add(node, Role::node)];
    seen.sources = sources;
    seen.visible = is_visible(node);
  }

  /// A backend may leave out a result that only the group reads.
  bool is_visible(const Tensor* node) const {
    const std::span later(std::ranges::find(group_.nodes, node) + 1, group_.nodes.end());
    const auto reads_it = [&](const Tensor* reader) {
      return !is_view(reader) && reads(reader, node);
    };
    if (std::ranges::any_of(later, [&](const Tensor* one) { return overlap(one, node); }))
      return false;
    // A fused router still writes the experts that it chose.
    return (node->flags & ggml::flag_output) != 0 || is_one_of(node, {"ARGSORT", "TOP_K"}) ||
           std::ranges::none_of(later, reads_it) ||
           std::ranges::any_of(graph_.subspan(group_.end), reads_it);
  }

  Nodes graph_;
  const Group& group_;
  /// For each of the window's tensors; null for one whose values do not matter.
  std::vector<const Tensor*> described_;
  /// The lists of rows of those that are gathered.
  std::map<int, const Tensor*> listed_;
};

}  // namespace

Window describe(Nodes graph, const Group& group, const TensorBytes& bytes, const Picks& part,
                Readable readable) {
  Description description(graph, group);
  try {
    if (readable != Readable::nothing) description.add_values(bytes, part, readable);
  } catch (const Unreadable& reason) {
    description.window.pieces.clear();
    description.window.problem = reason.what();
  }
  return std::move(description.window);
}

}  // namespace test_ops::watch
