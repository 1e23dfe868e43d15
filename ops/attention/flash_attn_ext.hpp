#pragma once

#include <cmath>

#include "ops/cases/parameters.hpp"

namespace test_ops {

/// For each query: softmax(cap(scale * q . K) + slope(head) * mask) x V. A head's sink joins the
/// denominator as one more logit. A query with nothing unmasked gives zeros.
struct FlashAttnExt {
  static constexpr std::string_view name = "FLASH_ATTN_EXT";
  static constexpr Axes axes = {{{"lane", "i0"}, {"head", "i1"}, {"query", "i2"}, {"batch", "i3"}}};
  enum Input { queries, keys, values, mask_values, sink_values, listed_rows };

  /// The lengths of a key and of a value, before they are rounded up to whole blocks.
  int64_t hsk = 128;
  int64_t hsv = 128;
  /// Heads of keys and values.
  int64_t nh = 32;
  /// The consecutive heads of queries that share each of those, and the batches.
  Pair nr23{1, 1};
  int64_t kv = 96;
  /// Queries.
  int64_t nb = 8;
  bool mask = true;
  bool sinks = false;
  float max_bias = 0;
  /// Above zero, cap(x) = logit_softcap * tanh(x / logit_softcap).
  float logit_softcap = 0;
  Precision prec = Precision::f32;
  Type type_k = type_named("f16");
  Type type_v = type_named("f16");
  /// Dimension i in memory is dimension permute[i] of the queries, keys and values.
  Shape permute{0, 1, 2, 3};
  /// Keys and values fill half of a cache.
  bool kv_view = true;
  /// A value is the first part of its key, as in latent attention.
  bool v_is_view_of_k = false;
  /// In place of 1 / sqrt(hsk), which test-backend-ops always takes; 0 for that.
  float own_scale = 0;
  /// Above zero, no row of the mask has more finite entries than this.
  int64_t n_kv_max = 0;
  /// Every other row of the mask is all -inf, in each data profile.
  bool masked_rows = false;
  /// Of the queries and of the output.
  Type type_q{};
  /// The mask repeats over the heads of queries, and over the batches; 0 gives each batch its own.
  int64_t mask_heads = 1;
  int64_t mask_batches = 0;
  /// Above zero, all batches share a cache of this many rows, and each lists kv of them. Row -1 is
  /// padding, which the mask hides.
  int64_t n_cells = 0;
  /// The elements that lie between the rows of the queries.
  int64_t q_head_padding = 0;
  /// The size of the queries on uniform data.
  int64_t q_range = 1;
  /// The mask only hides from each query the keys after its own, and the last query has the last
  /// key.
  bool causal = false;
  /// Above zero, it also hides all but this many of the latest keys.
  int64_t window = 0;

  Fields fields();
  /// Takes a parameter that only some versions or tests of test-backend-ops print.
  bool assign_alias(std::string_view key, std::string_view value);
  Graph graph() const;
  double work() const;
  double flops() const;
  int64_t unread_bytes() const;
  /// The queries that the reference takes at a time.
  int64_t query_run() const;
  /// The reference and the model hold a head's keys and values, and a few numbers for each pair of
  /// a key and a query.
  int64_t scratch_bytes() const {
    return kv * (24 * (key_size() + value_size()) + 48 * query_run());
  }
  void generate(const Sample& sample) const;
  bool has_long_sums() const { return kv >= 1024; }
  void sharpen(const Sample& sample) const;
  double shared_roundings(Profile profile) const;
  static std::vector<FlashAttnExt> suite(const SuiteRequest& request);

  /// The keys of a node's types, sizes and attributes.
  static FlashAttnExt of(const Node& node);

  int64_t key_size() const { return whole_blocks(type_k, hsk); }
  int64_t value_size() const { return whole_blocks(type_v, hsv); }
  float scale() const {
    return own_scale != 0 ? own_scale : 1 / std::sqrt(static_cast<float>(hsk));
  }
  int64_t heads() const { return nh * nr23[0]; }

  // Rows of queries are counted through the queries, heads and batches.
  int64_t query_rows() const { return nb * heads() * nr23[1]; }
  int64_t head_of(int64_t row) const { return row / nb % heads(); }
  /// Counted through the heads and batches.
  int64_t cache_of(int64_t row) const { return row / nb / nr23[0]; }
  int64_t batch_of(int64_t row) const { return row / nb / heads(); }
  int64_t mask_row(int64_t row) const {
    const int64_t batch = mask_batches == 0 ? batch_of(row) : batch_of(row) % mask_batches;
    return (batch * mask_heads + head_of(row) % mask_heads) * nb + row % nb;
  }
  int64_t output_row(int64_t row) const {
    return (batch_of(row) * nb + row % nb) * heads() + head_of(row);
  }
  /// The row of the keys and values that a column of the mask stands for; any row for padding.
  int64_t key_row(const Sample& sample, int64_t cache, int64_t column) const;
};

/// Throws std::invalid_argument.
void check_head_sizes(int64_t of_keys, int64_t of_values);

}  // namespace test_ops
