#include "backends/ggml/watch/windows/picked_pieces.hpp"

namespace test_ops::watch {
namespace {

bool is_operand(const Group& group, const Tensor* tensor) {
  return !group.holds(origin_of(tensor));
}

/// Then a row of one result is the same row of the next.
bool has_only_plain_links(const Group& group) {
  return std::ranges::all_of(group.nodes, [&](const Tensor* node) {
    return std::ranges::all_of(node->src, [&](const Tensor* source) {
      return source == nullptr || is_operand(group, source) || !is_view(source);
    });
  });
}

bool is_divisible_product(const Group& group) {
  const Tensor* first = group.nodes[0];
  // A hint is about the whole matrix.
  if (first->op_params[1] != 0 || first->src[0] == first->src[1]) return false;
  const auto fits = [&](const Tensor* source) {
    return source == nullptr ||
           (source != first->src[1] &&
            std::ranges::equal(source->ne, first->ne,
                               [](int64_t own, int64_t all) { return own == all || own == 1; }));
  };
  return std::ranges::all_of(group.nodes, [&](const Tensor* node) {
    if (!std::ranges::equal(node->ne, first->ne)) return false;
    if (is_product(node)) return node->op == first->op && node->src[1] == first->src[1];
    return can_follow_product(node) && fits(node->src[0]) &&
           (op_of(node) == "ADD_ID" ? op_of(first) == "MUL_MAT_ID" : fits(node->src[1]));
  });
}

bool keeps_rows(const Group& group) {
  const int64_t rows = group.nodes.back()->ne[1];
  const auto fits = [&](const Tensor* source) {
    return source == nullptr || source->ne[1] == 1 || source->ne[1] >= rows;
  };
  return std::ranges::all_of(group.nodes, [&](const Tensor* node) {
    return node->ne[1] == rows && std::ranges::all_of(node->src, fits) &&
           (is_glu(node) || is_one_of(node, {"RMS_NORM", "NORM", "SOFT_MAX", "ADD", "MUL", "SCALE",
                                             "GELU", "SILU"}));
  });
}

class PickedPieces {
 public:
  PickedPieces(const Group& group, const TensorBytes& bytes, const Picks& part)
      : group_(group), bytes_(bytes), part_(part) {}

  std::map<const Tensor*, Piece> take() {
    const Division division = division_of(group_);
    for (const Tensor* node : group_.nodes) {
      if (division != Division::none) pieces_[node].picks = part_;
      if (division == Division::product) pick_around_product(node);
      if (division == Division::queries) pick_queries(node);
      if (division == Division::rows) pick_rows(node);
    }
    for (const Tensor* node : group_.nodes) pick_named_rows(node);
    return std::move(pieces_);
  }

 private:
  /// Unless the tensor is broadcast along that axis.
  void pick(const Tensor* tensor, size_t axis, size_t axis_of_result) {
    if (tensor != nullptr && tensor->ne[axis] > 1)
      pieces_[tensor].picks[axis] = part_[axis_of_result];
  }

  void pick_around_product(const Tensor* node) {
    const bool names_experts = is_one_of(node, {"MUL_MAT_ID", "ADD_ID"});
    if (is_product(node)) pick(node->src[0], 1, 0);
    if (!is_product(node)) pick(node->src[1], 0, 0);
    for (const size_t axis : {0, 1, 2}) {
      if (!is_product(node)) pick(node->src[0], axis, axis);
      if (axis == 0) continue;
      if (op_of(node) != "ADD_ID") pick(node->src[1], axis, axis);
      if (names_experts) pick(node->src[2], axis - 1, axis);
    }
  }

  void pick_queries(const Tensor* node) {
    pick(node->src[0], 1, 2);
    pick(node->src[3], 1, 2);
  }

  void pick_rows(const Tensor* node) {
    for (const Tensor* source : node->src) pick(source, 1, 1);
  }

  /// Among experts, -1 names none.
  void pick_table(const Tensor* table, int axis, const Tensor* numbers, bool are_experts = false) {
    if (!is_operand(group_, table) || !is_operand(group_, numbers)) return;
    const std::vector<int64_t> named = bytes_.integers(numbers, pieces_[numbers].picks);
    std::set<int64_t> rows(named.begin(), named.end());
    if (are_experts) {
      rows.erase(-1);
      // A case has at least as many experts as a token uses.
      const int64_t slots = picked_shape(std::to_array(numbers->ne), pieces_[numbers].picks)[0];
      for (int64_t row = 0; std::ssize(rows) < std::min(slots, table->ne[axis]); ++row)
        rows.insert(row);
    }
    if (rows.empty() || *rows.begin() < 0 || *rows.rbegin() >= table->ne[axis])
      throw Unreadable("its row numbers lie outside its table");
    pieces_[numbers].named_rows = pieces_[table].picks[axis] = {rows.begin(), rows.end()};
    pieces_[table].table_axis = axis;
  }

  void pick_named_rows(const Tensor* node) {
    const std::string_view op = op_of(node);
    if (op == "GET_ROWS") pick_table(node->src[0], 1, node->src[1]);
    if (op == "MUL_MAT_ID") pick_table(node->src[0], 2, node->src[2], true);
    if (op == "ADD_ID") pick_table(node->src[1], 1, node->src[2], true);
    if (op == "SSM_SCAN" && node->src[6] != nullptr) pick_table(node->src[0], 3, node->src[6]);
    if (op != "SET_ROWS") return;
    pick_table(cache_of(node), 1, node->src[1]);
    pieces_[node] = pieces_[cache_of(node)];
  }

  const Group& group_;
  const TensorBytes& bytes_;
  const Picks& part_;
  std::map<const Tensor*, Piece> pieces_;
};

}  // namespace

Division division_of(const Group& group) {
  const Tensor* first = group.nodes[0];
  if (!has_only_plain_links(group)) return Division::none;
  if (is_product(first)) return is_divisible_product(group) ? Division::product : Division::none;
  if (op_of(first) == "FLASH_ATTN_EXT" && group.nodes.size() == 1) return Division::queries;
  return keeps_rows(group) ? Division::rows : Division::none;
}

std::map<const Tensor*, Piece> picked_pieces(const Group& group, const TensorBytes& bytes,
                                             const Picks& part) {
  return PickedPieces(group, bytes, part).take();
}

const Tensor* cache_of(const Tensor* node) {
  // Older versions have no source for it.
  return node->src[2] != nullptr ? node->src[2] : node;
}

}  // namespace test_ops::watch
