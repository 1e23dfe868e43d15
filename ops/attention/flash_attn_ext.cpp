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
}

/// A cache is twice as long as its view, in the second dimension of its memory.
View add_heads_tensor(Graph& graph, const FlashAttnExt& op, std::string name, const Type& type,
                      const Shape& shape, bool in_cache) {
  Shape whole = shape;
  whole[op.permute[1]] = checked_product({whole[op.permute[1]], in_cache ? 2 : 1});
  return graph.add_permuted(std::move(name), type, whole, shape, op.permute);
}

}  // namespace

Fields FlashAttnExt::fields() {
  return {{"hsk", &hsk, Shown::always},
          {"hsv", &hsv, Shown::always},
          {"nh", &nh, Shown::always},
          {"nr23", nr23},
          {"kv", &kv, Shown::always},
          {"nb", &nb, Shown::always, true},
          {"mask", &mask},
          {"sinks", &sinks},
          {"max_bias", &max_bias},
          {"logit_softcap", &logit_softcap},
          {"prec", &prec},
          {"type_K", &type_k},
          {"type_V", &type_v},
          {"permute", permute},
          {"kv_view", &kv_view},
          {"v_is_view_of_k", &v_is_view_of_k},
          {"n_kv_max", &n_kv_max, Shown::never},
          {"scale", &own_scale, Shown::never},
          {"masked_rows", &masked_rows, Shown::never},
          {"type_Q", &type_q, Shown::never}};
}

bool FlashAttnExt::assign_alias(std::string_view key, std::string_view value) {
  if (key == "type_KV") {
    type_k = type_v = type_named(value);
  } else if (key == "hs") {
    hsk = hsv = parse_integer(value);
  } else if (key == "nr") {
    nr23[0] = parse_integer(value);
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
  result.inputs[queries] =
      add_heads_tensor(result, *this, "q", type_q, {key_size(), nb, all_heads, nr23[1]}, false);
  View cache = add_heads_tensor(result, *this, "k", type_k, {key_size(), kv, nh, nr23[1]}, kv_view);
  result.inputs[keys] = cache;
  cache.layout.shape[0] = value_size();
  result.inputs[values] =
      v_is_view_of_k ? cache
                     : add_heads_tensor(result, *this, "v", type_v, cache.layout.shape, kv_view);
  if (mask)
    result.inputs[mask_values] =
        result.add_storage("mask", type_named("f16"), {kv, nb, 1, nr23[1]});
  if (sinks) result.inputs[sink_values] = result.add_storage("sinks", Type{}, {all_heads, 1, 1, 1});
  return single_node(ops::flash_attn_ext, std::move(result), *this, {{"scale", scale()}});
}

FlashAttnExt FlashAttnExt::of(const Node& node) {
  const auto [size, context, caches, batches] = node.shape(keys);
  return {
      .hsk = size,
      .hsv = node.shape(values)[0],
      .nh = caches,
      .nr23 = {node.shape(queries)[2] / caches, batches},
      .kv = context,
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
      .type_q = node.type(queries)};
}

double FlashAttnExt::work() const {
  // Drawing a key and a value costs about as much as 4 queries' use of them.
  return 8 * static_cast<double>(query_rows() + 4 * nh * nr23[1]) * static_cast<double>(kv + 8) *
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
