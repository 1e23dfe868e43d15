#include "ops/attention/flash_attn_ext.hpp"

#include <algorithm>

#include "ops/require.hpp"

namespace test_ops {
namespace {

void check_attention_parameters(const FlashAttnExt& op) {
  check_head_sizes(op.hsk, op.hsv);
  require_positive("nh", {&op.nh, 1});
  require_positive("nr23", op.nr23);
  require_positive("kv", {&op.kv, 1});
  require_positive("nb", {&op.nb, 1});
  const std::array<Shape, 4> swaps = {{{0, 1, 2, 3}, {0, 2, 1, 3}, {0, 1, 3, 2}, {0, 3, 2, 1}}};
  require(std::ranges::count(swaps, op.permute) > 0,
          "permute must start with 0, and swap at most two dimensions");
  require(!op.v_is_view_of_k || (op.type_k == op.type_v && op.value_size() <= op.key_size()),
          "v_is_view_of_k=1 needs type_V equal to type_K, and hsv no more than hsk");
  require_counts("mask_heads and q_range", {op.mask_heads, op.q_range});
  require_counts("mask_batches, n_cells and q_head_padding",
                 {op.mask_batches, op.n_cells, op.q_head_padding}, 0);
  require(op.mask || (op.mask_heads == 1 && op.mask_batches == 0),
          "mask_heads and mask_batches need mask=1");
  require_counts("window", {op.window}, 0);
  require(op.causal || op.window == 0, "window needs causal=1");
  require(!op.causal || (op.mask && op.kv >= op.nb), "causal=1 needs mask=1, and kv at least nb");
  require(!op.causal || (!op.masked_rows && op.n_kv_max == 0 && op.n_cells == 0),
          "causal=1 takes no masked_rows, n_kv_max or n_cells");
  require(op.q_range <= 100, "q_range must be at most 100");
}

/// For the keys or the values. A cache is twice as long as its view, in the second dimension of its
/// memory. One that the batches share has the heads of a token side by side, as in llama.cpp.
View add_cache(Graph& graph, const FlashAttnExt& op, std::string name, const Type& type,
               int64_t lanes) {
  if (op.n_cells > 0) {
    const Shape cells = {lanes, op.n_cells, op.nh, 1};
    return graph.add_permuted(std::move(name), type, cells, cells, {0, 2, 1, 3});
  }
  const Shape shape = {lanes, op.kv, op.nh, op.nr23[1]};
  Shape whole = shape;
  whole[op.permute[1]] = checked_product({whole[op.permute[1]], op.kv_view ? 2 : 1});
  return graph.add_permuted(std::move(name), type, whole, shape, op.permute);
}

}  // namespace

Fields FlashAttnExt::fields() {
  return {head_size_field("hsk", hsk),
          head_size_field("hsv", hsv),
          {"nh", &nh, Shown::always},
          {"nr23", nr23},
          {"kv", &kv, Shown::always},
          {"nb", &nb, Shown::always, true},
          {"mask", &mask},
          {"sinks", &sinks},
          {"max_bias", &max_bias},
          {"logit_softcap", &logit_softcap},
          on_request_if(prec > Precision::f32, {"prec", &prec}),
          {"type_K", &type_k},
          {"type_V", &type_v},
          {"permute", permute},
          {"kv_view", &kv_view},
          {"v_is_view_of_k", &v_is_view_of_k},
          on_request_if(n_kv_max != 0, {"n_kv_max", &n_kv_max, Shown::never}),
          {"scale", &own_scale, Shown::never},
          {"masked_rows", &masked_rows, Shown::never},
          {"type_Q", &type_q, Shown::never},
          later_key("mask_heads", &mask_heads),
          later_key("mask_batches", &mask_batches),
          later_key("n_cells", &n_cells),
          later_key("q_head_padding", &q_head_padding),
          later_key("q_range", &q_range),
          later_key("causal", &causal),
          later_key("window", &window)};
}

bool FlashAttnExt::assign_alias(std::string_view key, std::string_view value) {
  if (key == "type_KV") {
    type_k = type_v = type_named(value);
  } else if (key == "hs") {
    hsk = hsv = parse_integer(value);
  } else if (key == "nr" || key == "gqa") {
    nr23[0] = parse_integer(value);
  } else if (key == "n_slices") {
    nr23[1] = parse_integer(value);
  } else if (key == "mask_ne23") {
    Pair sizes{};
    Field{key, sizes}.assign(value, {});
    mask_heads = sizes[0];
    mask_batches = sizes[1];
  } else {
    return false;
  }
  return true;
}

Graph FlashAttnExt::graph() const {
  check_attention_parameters(*this);
  const int64_t all_heads = checked_product({nh, nr23[0]});
  Graph result;
  result.inputs.resize(sink_values + 1);
  const Shape of_queries = {key_size(), nb, all_heads, nr23[1]};
  result.inputs[queries] = result.add_permuted(
      "q", type_q, {key_size() + q_head_padding, nb, all_heads, nr23[1]}, of_queries, permute);
  View cache = add_cache(result, *this, "k", type_k, key_size());
  result.inputs[keys] = cache;
  cache.layout.shape[0] = value_size();
  result.inputs[values] =
      v_is_view_of_k ? cache : add_cache(result, *this, "v", type_v, value_size());
  if (mask)
    result.inputs[mask_values] =
        result.add_storage("mask", type_named("f16"),
                           {kv, nb, mask_heads, mask_batches == 0 ? nr23[1] : mask_batches});
  if (sinks) result.inputs[sink_values] = result.add_storage("sinks", Type{}, {all_heads, 1, 1, 1});
  if (n_cells > 0) result.add_input("kv_rows", type_named("i32"), {kv, nr23[1], 1, 1});
  return single_node(ops::flash_attn_ext, std::move(result), *this, {{"scale", scale()}});
}

FlashAttnExt FlashAttnExt::of(const Node& node) {
  const auto [size, rows, caches, cache_batches] = node.shape(keys);
  const int64_t batches = node.shape(queries)[3];
  const Shape masks = node.has(mask_values) ? node.shape(mask_values) : Shape{rows, 1, 1, batches};
  return {
      .hsk = size,
      .hsv = node.shape(values)[0],
      .nh = caches,
      .nr23 = {node.shape(queries)[2] / caches, batches},
      .kv = masks[0],
      .nb = node.shape(queries)[1],
      .mask = node.has(mask_values),
      .sinks = node.has(sink_values),
      .max_bias = node.real("max_bias"),
      .logit_softcap = node.real("logit_softcap"),
      .prec = node.get<Precision>("prec"),
      .type_k = node.type(keys),
      .type_v = node.type(values),
      .v_is_view_of_k = node.inputs[values].value().storage == node.inputs[keys].value().storage &&
                        node.inputs[values].value().offset == node.inputs[keys].value().offset &&
                        node.shape(values)[0] <= size,
      .own_scale = node.real("scale"),
      .n_kv_max = node.integer("n_kv_max"),
      .type_q = node.type(queries),
      .mask_heads = masks[2],
      .mask_batches = masks[3] == batches ? 0 : masks[3],
      .n_cells = node.has(listed_rows) ? rows : 0};
}

int64_t FlashAttnExt::key_row(const Sample& sample, int64_t cache, int64_t column) const {
  if (n_cells == 0) return cache * kv + column;
  const Tensor& lists = sample.input(listed_rows);
  const auto cell = load<int32_t>(lists.row(cache / nh) + column * lists.strides[0]);
  return cache % nh * n_cells + std::max(cell, 0);
}

int64_t FlashAttnExt::unread_bytes() const {
  const int64_t stored = n_cells == 0 ? kv * nr23[1] : n_cells;
  const int64_t unlisted = std::max<int64_t>(stored - kv * nr23[1], 0);
  return nh * (unlisted * type_k.bytes(key_size()) +
               (v_is_view_of_k ? stored : unlisted) * type_v.bytes(value_size()));
}

double FlashAttnExt::work() const {
  // Drawing a key and a value costs about as much as 4 queries' use of them.
  return 8 *
         (static_cast<double>(query_rows() + 4 * nh * nr23[1]) * static_cast<double>(kv + 8) +
          static_cast<double>(4 * nh * n_cells)) *
         static_cast<double>(key_size() + value_size() + 64);
}

int64_t FlashAttnExt::query_run() const {
  // Short runs stay in the processor's cache. With many keys none does, and long ones read them
  // less.
  return std::min(nb * nr23[0], kv <= 1024 ? 96 : std::clamp<int64_t>((1 << 22) / kv, 16, 256));
}

double FlashAttnExt::flops() const {
  return 2 * static_cast<double>(query_rows() * (hsk + hsv)) * static_cast<double>(kv);
}

}  // namespace test_ops
