#include "ops/graph/operators.hpp"

#include <cmath>

#include "ops/attention/flash_attn_ext.hpp"

namespace test_ops {
namespace {

void check_attention_attributes(const Node& node) {
  const float max_bias = node.real("max_bias");
  const float cap = node.real("logit_softcap");
  require(max_bias >= 0 && max_bias <= 64, "max_bias must be from 0 to 64");
  require(node.has(FlashAttnExt::mask_values) || max_bias == 0, "max_bias needs mask=1");
  require_accumulator(node.get<Precision>("prec"));
  require_counts("n_kv_max", {node.integer("n_kv_max")}, 0);
  require(node.has(FlashAttnExt::mask_values) ||
              (node.integer("n_kv_max") == 0 && !node.has(FlashAttnExt::listed_rows)),
          "n_kv_max and a list of rows need mask=1");
  require(cap == 0 || (cap >= 0.01F && cap <= 1e4F),
          "logit_softcap must be 0, or from 0.01 to 1e4");
  require(node.real("scale") >= 0.004F && node.real("scale") <= 2,
          "scale must be from 0.004 to 2, or 0 for 1 / sqrt(hsk)");
}

Layout attention_result(const Node& node) {
  using enum FlashAttnExt::Input;
  check_attention_attributes(node);
  const auto [key_size, count, heads, batches] = node.shape(queries);
  const int64_t context = node.shape(keys)[1];
  const int64_t caches = node.shape(keys)[2];
  const int64_t value_size = node.shape(values)[0];
  check_head_sizes(key_size, value_size);
  require_floats("type_Q", node.type(queries));
  require(!node.type(keys).integer() && !node.type(values).integer(),
          "keys and values cannot be integers");
  require(heads % caches == 0, "the heads of the keys must divide those of the queries");
  const bool is_listed = node.has(listed_rows);
  const int64_t columns = is_listed ? node.shape(listed_rows)[0] : context;
  require_shape(node, keys, {key_size, context, caches, is_listed ? 1 : batches});
  require_shape(node, values, {value_size, context, caches, is_listed ? 1 : batches});
  require_operand(node, listed_rows, type_named("i32"), {columns, batches, 1, 1});
  if (node.has(mask_values)) {
    const Shape& mask = node.shape(mask_values);
    require_operand(node, mask_values, type_named("f16"), {columns, count, mask[2], mask[3]});
    require_repeats("the heads and batches of the mask must divide those of the queries", mask,
                    {columns, count, heads, batches});
  }
  require_operand(node, sink_values, Type{}, {heads, 1, 1, 1});
  return shaped(node, {value_size, heads, count, batches});
}

}  // namespace

void check_head_sizes(int64_t of_keys, int64_t of_values) {
  constexpr int64_t longest = 4096;
  require(std::min(of_keys, of_values) >= 1 && std::max(of_keys, of_values) <= longest,
          "hsk and hsv must be from 1 to {}", longest);
}

const Operator ops::flash_attn_ext{
    .name = "FLASH_ATTN_EXT",
    .family = Family::attention,
    .summary = "For each query: softmax(cap(scale · q · K) + slope(head) · mask) · V",
    .operands = {{"queries"},
                 {"keys"},
                 {"values"},
                 {"mask", Strides::dense, OperandRole::mask, true},
                 {"sinks", Strides::dense, OperandRole::values, true},
                 {"kv_rows", Strides::dense, OperandRole::row_numbers, true}},
    .attributes = {{"scale", 0.0F},
                   {"max_bias", 0.0F},
                   {"logit_softcap", 0.0F},
                   {"prec", Precision::f32},
                   {"n_kv_max", 0}},
    .result = attention_result,
    .traits = {Trait::needs_stored_operands},
    .kernel_types = {"f32"},
    .complete =
        [](Node& node) {
          if (node.real("scale") == 0)
            node.set("scale", 1 / std::sqrt(static_cast<float>(node.shape(0)[0])));
        },
    .bound = [](const Node& node) { return node.shape(FlashAttnExt::keys)[1]; }};

}  // namespace test_ops
