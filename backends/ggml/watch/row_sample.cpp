#include "backends/ggml/watch/row_sample.hpp"

#include <random>
#include <set>

namespace test_ops::watch {
namespace {

double elements_of(const Tensor* tensor) {
  return static_cast<double>(tensor->ne[0] * tensor->ne[1] * tensor->ne[2] * tensor->ne[3]);
}

class RowSample {
 public:
  RowSample(const Group& group, const TensorBytes& bytes, const Sampling& sampling)
      : group_(group), bytes_(bytes), sampling_(sampling) {}

  std::map<const Tensor*, Piece> take() {
    for (const Tensor* node : group_.nodes) pick_named_rows(node);
    const Tensor* first = group_.nodes[0];
    if (is_product(first)) {
      pick_weight_rows();
    } else if (op_of(first) == "FLASH_ATTN_EXT") {
      pick_queries(first);
    } else {
      pick_token_rows();
    }
    return std::move(pieces_);
  }

 private:
  /// Both edges, and runs of neighbours, since kernels take rows in tiles. Empty for all.
  std::vector<int64_t> some_of(int64_t count, double work_for_each, int64_t run,
                               int64_t wanted) const {
    const auto runs =
        std::max<int64_t>(static_cast<int64_t>(sampling_.work / work_for_each) / run, 1);
    if (runs * run + 2 >= count) return {};
    std::set<int64_t> indices = {0, count - 1, wanted};
    std::minstd_rand random(sampling_.seed);
    for (int64_t i = 0; i < runs; ++i) {
      const int64_t start = static_cast<int64_t>(random()) % count / run * run;
      for (int64_t index = start; index < std::min(start + run, count); ++index)
        indices.insert(index);
    }
    return {indices.begin(), indices.end()};
  }

  std::pair<int64_t, int64_t> wanted() const { return sampling_.wanted.value_or(std::pair(0, 0)); }

  bool is_operand(const Tensor* tensor) const { return !group_.holds(origin_of(tensor)); }

  /// Then a row of one result is the same row of the next.
  bool has_only_plain_links() const {
    return std::ranges::all_of(group_.nodes, [&](const Tensor* node) {
      return std::ranges::all_of(node->src, [&](const Tensor* source) {
        return source == nullptr || is_operand(source) || !is_view(source);
      });
    });
  }

  void pick_table(const Tensor* table, int axis, const Tensor* numbers) {
    if (!is_operand(table) || !is_operand(numbers)) return;
    const std::vector<int64_t> named = bytes_.integers(numbers);
    const std::set<int64_t> rows(named.begin(), named.end());
    if (rows.contains(-1)) throw Unreadable("test-ops does not know the row number -1");
    if (rows.empty() || *rows.begin() < 0 || *rows.rbegin() >= table->ne[axis])
      throw Unreadable("its row numbers lie outside its table");
    pieces_[numbers].named_rows = pieces_[table].picks[axis] = {rows.begin(), rows.end()};
    pieces_[table].table_axis = axis;
  }

  void pick_named_rows(const Tensor* node) {
    const std::string_view op = op_of(node);
    if (op == "GET_ROWS") pick_table(node->src[0], 1, node->src[1]);
    if (op == "MUL_MAT_ID") pick_table(node->src[0], 2, node->src[2]);
    if (op == "ADD_ID") pick_table(node->src[1], 1, node->src[2]);
    if (op == "SSM_SCAN" && node->src[6] != nullptr) pick_table(node->src[0], 3, node->src[6]);
    if (op != "SET_ROWS") return;
    pick_table(cache_of(node), 1, node->src[1]);
    pieces_[node] = pieces_[cache_of(node)];
  }

  void pick_weight_rows() {
    const Tensor* product = group_.nodes[0];
    const int64_t rows = product->ne[0];
    const auto fits = [&](const Tensor* source) {
      return source == nullptr ||
             (source != product->src[1] && (source->ne[0] == rows || source->ne[0] == 1));
    };
    const bool keeps_lanes = std::ranges::all_of(group_.nodes, [&](const Tensor* node) {
      return node->ne[0] == rows &&
             (is_product(node) || (fits(node->src[0]) && fits(node->src[1])));
    });
    // A hint is about the whole matrix.
    if (!keeps_lanes || !has_only_plain_links() || product->op_params[1] != 0) return;
    // Decoding a weight costs about as much as 8 uses of it.
    const double uses = elements_of(product) / static_cast<double>(rows) + 8;
    const auto picks =
        some_of(rows, uses * static_cast<double>(product->src[0]->ne[0]), 8, wanted().second);
    for (const Tensor* node : group_.nodes) {
      pieces_[node].picks[0] = picks;
      if (is_product(node)) {
        pieces_[node->src[0]].picks[1] = picks;
        continue;
      }
      for (const Tensor* source : std::span(node->src).first(2)) {
        if (source != nullptr && source->ne[0] == rows) pieces_[source].picks[0] = picks;
      }
    }
  }

  void pick_queries(const Tensor* node) {
    const Tensor* queries = node->src[0];
    const int64_t count = queries->ne[1];
    const double work = 2 * elements_of(queries) * static_cast<double>(node->src[1]->ne[1]);
    pieces_[node].picks[2] = pieces_[queries].picks[1] =
        some_of(count, work / static_cast<double>(count), 2, wanted().first / node->ne[1] % count);
    if (node->src[3] != nullptr) pieces_[node->src[3]].picks[1] = pieces_[queries].picks[1];
  }

  void pick_token_rows() {
    const Tensor* last = group_.nodes.back();
    const int64_t rows = last->ne[1];
    const bool keeps_rows = std::ranges::all_of(group_.nodes, [&](const Tensor* node) {
      const auto fits = [&](const Tensor* source) {
        return source == nullptr || source->ne[1] == 1 || source->ne[1] >= rows;
      };
      return node->ne[1] == rows && std::ranges::all_of(node->src, fits) &&
             (is_glu(node) || is_one_of(node, {"RMS_NORM", "NORM", "SOFT_MAX", "ADD", "MUL",
                                               "SCALE", "GELU", "SILU"}));
    });
    if (!keeps_rows || !has_only_plain_links()) return;
    // An element of a formula costs about as much as this many multiplications.
    constexpr double work_for_element = 32;
    const auto picks =
        some_of(rows, work_for_element * elements_of(last) / static_cast<double>(rows), 4,
                wanted().first % rows);
    for (const Tensor* node : group_.nodes) pieces_[node].picks[1] = picks;
    for (const Tensor* operand : group_.operands()) {
      if (operand->ne[1] >= rows) pieces_[operand].picks[1] = picks;
    }
  }

  const Group& group_;
  const TensorBytes& bytes_;
  const Sampling& sampling_;
  std::map<const Tensor*, Piece> pieces_;
};

}  // namespace

std::map<const Tensor*, Piece> sample_rows(const Group& group, const TensorBytes& bytes,
                                           const Sampling& sampling) {
  return RowSample(group, bytes, sampling).take();
}

const Tensor* cache_of(const Tensor* node) {
  // Older versions have no source for it.
  return node->src[2] != nullptr ? node->src[2] : node;
}

}  // namespace test_ops::watch
