// The input data of FLASH_ATTN_EXT. Stored seeds depend on every draw here, and on their order.

#include <algorithm>
#include <bit>

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/attention/sparse_masks.hpp"
#include "ops/data/row_draws.hpp"
#include "ops/movement/movement.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

/// The unused half of a quantized cache holds valid blocks, as after any earlier sequence.
void fill_unused_cache(const FlashAttnExt& op, const Tensor& cache) {
  if (!op.kv_view || op.n_cells > 0 || !cache.type.quantized()) return;
  const int64_t axis = op.permute[1];
  const Tensor unused{cache, cache.data + cache.shape[axis] * cache.strides[axis]};
  for (int64_t row = 0; row < cache.rows(); ++row) {
    std::copy_n(cache.row(row == 0 ? cache.rows() - 1 : row - 1), cache.type.bytes(cache.shape[0]),
                unused.row(row));
  }
}

/// Every other run of 32 lanes is large and of one sign, which hunts narrow sums. On hard data the
/// sum over all the keys just fits in f16.
void generate_values(const FlashAttnExt& op, const Sample& sample) {
  const Profile profile = sample.draw.profile;
  const auto context_bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(op.kv)));
  const float size =
      profile == Profile::extreme ? 8192 : power_of_two(std::min(14 - context_bits, 8));
  Stream stream = sample.stream(FlashAttnExt::values);
  const float sign = stream.sign();
  sample.fill_rows(FlashAttnExt::values, stream, [&](int64_t /*row*/, std::span<float> value) {
    if (profile != Profile::hard && profile != Profile::extreme) return;
    for (size_t start = 0; start < value.size(); start += 64)
      rescale(value.subspan(start, std::min<size_t>(32, value.size() - start)), size / 4,
              sign * size * 3 / 4);
  });
}

/// The logit at which one key outweighs all the others together.
float carrying_logit(const FlashAttnExt& op) {
  return 3 + 0.75F * static_cast<float>(std::bit_width(static_cast<uint64_t>(op.kv)));
}

std::vector<int64_t> unmasked_columns(const FlashAttnExt& op, const Sample& sample, int64_t row) {
  std::vector<float> mask(op.kv);
  if (op.mask)
    sample.codecs.read_row(sample.input(FlashAttnExt::mask_values), op.mask_row(row), mask);
  return open_columns(mask);
}

/// The columns that a sparse or causal mask leaves to a query. Empty where any column will do.
std::vector<int64_t> columns_in_sight(const FlashAttnExt& op, const Sample& sample, int64_t row) {
  if (op.n_kv_max == 0 && op.n_cells == 0 && !op.causal) return {};
  return unmasked_columns(op, sample, row);
}

/// Adds to a query what gives each of these columns about this logit.
void point_at(const FlashAttnExt& op, const Sample& sample, int64_t row, const Sizes& columns,
              float logit, std::span<float> query) {
  const auto length = static_cast<float>(query.size());
  // What is left of the noise keeps equal codes of a key from rounding alike in the query.
  rescale(query, logit / op.scale() / length / 2);
  std::vector<float> key(query.size());
  for (const int64_t column : columns) {
    sample.codecs.read_row(sample.input(FlashAttnExt::keys),
                           op.key_row(sample, op.cache_of(row), column), key);
    float energy = length / 64;
    for (const float value : key) energy += value * value;
    for (size_t i = 0; i < key.size(); ++i) query[i] += logit / op.scale() / energy * key[i];
  }
}

/// Points a query at a few keys, often at the edges. They then carry its output however long the
/// context is, so that a kernel which drops one, or takes another head's, shows.
void aim_query(const FlashAttnExt& op, const Sample& sample, Stream& stream, int64_t row,
               int targets, float logit, std::span<float> query) {
  const std::vector<int64_t> open = columns_in_sight(op, sample, row);
  Sizes columns(targets);
  for (int64_t& column : columns)
    column = open.empty() ? edge_biased_lane(stream, op.kv)
                          : open[edge_biased_lane(stream, std::ssize(open))];
  point_at(op, sample, row, columns, logit, query);
}

/// The logit at which one key has about a fifth of the weight. It takes no logarithm, which C
/// libraries round differently.
float balanced_logit(size_t keys) {
  return std::max(0.6875F * static_cast<float>(std::bit_width(keys)) - 1.5F, 1.0F);
}

/// The key at an edge of the mask carries the output, which grows fast with its logit. The key
/// beyond that edge would carry as much.
void aim_at_edge(const FlashAttnExt& op, const Sample& sample, int64_t row,
                 std::span<float> query) {
  const std::vector<int64_t> open = unmasked_columns(op, sample, row);
  if (open.empty()) return;
  const bool takes_first = row % 3 == 2;
  Sizes columns = {takes_first ? open.front() : open.back()};
  if (const int64_t beyond = columns[0] + (takes_first ? -1 : 1); beyond >= 0 && beyond < op.kv)
    columns.push_back(beyond);
  point_at(op, sample, row, columns, balanced_logit(open.size()), query);
}

void write_causal_mask(const FlashAttnExt& op, const Sample& sample) {
  const Tensor& mask = sample.input(FlashAttnExt::mask_values);
  std::vector<float> values(op.kv);
  for (int64_t row = 0; row < mask.rows(); ++row) {
    const int64_t end = std::max<int64_t>(op.kv - op.nb + row % op.nb, 0) + 1;
    const int64_t first = op.window > 0 ? std::max<int64_t>(end - op.window, 0) : 0;
    std::ranges::fill(values, masked);
    std::ranges::fill(std::span(values).subspan(first, end - first), 0);
    sample.codecs.write_row(mask, row, values);
  }
}

void generate_queries(const FlashAttnExt& op, const Sample& sample) {
  Stream stream = sample.stream(FlashAttnExt::queries);
  sample.fill_rows(FlashAttnExt::queries, stream, [&](int64_t row, std::span<float> query) {
    const Profile profile = sample.draw.profile;
    const int64_t style = profile == Profile::exact  ? 0
                          : profile == Profile::hard ? stream.below(4)
                                                     : 3;
    if (style == 0) aim_query(op, sample, stream, row, 3, carrying_logit(op), query);
    // Past the range of exp, for a maximum that misses a key.
    if (style == 1) aim_query(op, sample, stream, row, 1, 100, query);
    // Equal weights make the longest sums.
    if (style == 2) rescale(query, 0);
    if (profile == Profile::uniform && op.q_range > 1)
      rescale(query, static_cast<float>(op.q_range));
    keep_finite(op.type_q, query);
  });
}

/// The queries of a batch share one pattern, so that whole tiles of the mask are -inf or zero.
class HardMask {
 public:
  HardMask(const FlashAttnExt& op, Stream& stream)
      : op_(op), pattern_(op.kv), style_(stream.below(4)), causal_(stream.one_in(2)) {
    mask_lanes(stream, pattern_);
  }

  void shape(int64_t query, std::span<float> row) const {
    // Beside a sink, so low a row would leave nothing to judge.
    const float depth = op_.sinks ? 0 : 200;
    for (int64_t key = 0; key < op_.kv; ++key) {
      // Far below zero, for padding that joins the maximum; rising, for sums that are not rescaled.
      const float rising = 16 * static_cast<float>(key) / static_cast<float>(op_.kv);
      row[key] = pattern_[key] + (style_ == 0 ? row[key] - depth : style_ == 1 ? rising : 0);
    }
    const int64_t first_open = std::ranges::find(pattern_, 0.0F) - pattern_.begin();
    if (causal_)
      std::fill(row.begin() + std::max(first_open, op_.kv - op_.nb + query) + 1, row.end(), masked);
  }

 private:
  const FlashAttnExt& op_;
  std::vector<float> pattern_;
  int64_t style_;
  bool causal_;
};

void generate_attention_mask(const FlashAttnExt& op, const Sample& sample) {
  Stream stream = sample.stream(FlashAttnExt::mask_values);
  std::optional<HardMask> hard;
  sample.fill_rows(FlashAttnExt::mask_values, stream, [&](int64_t row, std::span<float> values) {
    if (sample.draw.profile == Profile::hard && row % op.nb == 0) hard.emplace(op, stream);
    if (hard) hard->shape(row % op.nb, values);
    if ((op.masked_rows || sample.draw.profile == Profile::extreme) && row % 2 == 1)
      std::ranges::fill(values, masked);
  });
}

void generate_attention_sinks(const FlashAttnExt& op, const Sample& sample) {
  Stream stream = sample.stream(FlashAttnExt::sink_values);
  sample.fill_rows(FlashAttnExt::sink_values, stream, [&](int64_t /*row*/, std::span<float> sinks) {
    // Near the keys that carry the query, or far enough above them to overflow exp.
    if (sample.draw.profile == Profile::exact) return rescale(sinks, 2, carrying_logit(op));
    rescale(sinks, 10);
    if (sample.draw.profile == Profile::hard && sinks.size() > 1)
      sinks[stream.below(std::ssize(sinks))] = 150;
  });
}

}  // namespace

void FlashAttnExt::generate(const Sample& sample) const {
  Stream stream = sample.stream(keys);
  sample.fill_rows(keys, stream, [](int64_t /*row*/, std::span<float> /*key*/) {});
  fill_unused_cache(*this, sample.input(keys));
  if (!v_is_view_of_k) {
    generate_values(*this, sample);
    fill_unused_cache(*this, sample.input(values));
  }
  if (mask) (causal ? write_causal_mask : generate_attention_mask)(*this, sample);
  if (n_cells > 0) {
    draw_row_numbers(sample, listed_rows, n_cells, kv <= n_cells);
    pad_lists(sample, listed_rows);
    mask_padding(sample, mask_values, listed_rows);
  }
  if (n_kv_max > 0) thin_mask(sample, mask_values, n_kv_max);
  generate_queries(*this, sample);
  if (sinks) generate_attention_sinks(*this, sample);
}

/// A rounded scale moves each output by as many roundings as its logit is large.
double FlashAttnExt::shared_roundings(Profile profile) const {
  return profile == Profile::sharp && !sinks ? balanced_logit(kv) : INFINITY;
}

void FlashAttnExt::sharpen(const Sample& sample) const {
  if (mask && !masked_rows && n_kv_max == 0 && n_cells == 0) write_causal_mask(*this, sample);
  Stream stream = sample.second_stream(queries);
  sample.fill_rows(queries, stream, [&](int64_t row, std::span<float> query) {
    aim_at_edge(*this, sample, row, query);
    keep_finite(type_q, query);
  });
}

}  // namespace test_ops
