#include "ops/composite/node_forms.hpp"

#include <algorithm>

#include "ops/elementwise/binary.hpp"
#include "ops/elementwise/gated.hpp"
#include "ops/elementwise/unary.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

constexpr OperandForm maybe_mask{OperandRole::mask, Strides::dense, true};
constexpr OperandForm maybe_sinks{OperandRole::values, Strides::dense, true};
constexpr OperandForm expert_numbers{OperandRole::distinct_row_numbers};

/// How many times `part` goes into `whole`. A remainder shows when the shapes are compared.
int64_t times(int64_t whole, int64_t part) {
  return std::max<int64_t>(whole / part, 1);
}

void derive_binary(NodeCase& node) {
  const Shape& a = node.shape(0);
  const Shape& b = node.shape(1);
  require(std::ranges::equal(a, b, [](int64_t whole, int64_t part) { return whole % part == 0; }),
          "each size of the second operand must divide that of the first");
  node.set_type("type", 0);
  node.set("ne", b);
  node.set("nr", {a[0] / b[0], a[1] / b[1], a[2] / b[2], a[3] / b[3]});
}

void add_elementwise_forms(NodeForms& forms) {
  for (const Unary::Member& member : unary_ops()) {
    NodeForm form{{{member.arguments.positive ? OperandRole::positive : OperandRole::values,
                    member.takes_views ? Strides::whole_rows : Strides::dense}},
                  {"inplace"},
                  take_first_operand};
    for (const Unary::Constant& constant : member.constants)
      form.parameters.emplace_back(constant.name);
    forms[in_small_letters(member.name)] = form;
  }
  for (const std::string_view name : Gated::names) {
    const bool clamped = Gated{name}.clamped();
    forms[in_small_letters(name)] = {
        {{OperandRole::values, Strides::even_rows},
         {OperandRole::values, Strides::even_rows, !clamped}},
        clamped ? std::vector<std::string>{"alpha", "limit"} : std::vector<std::string>{"swapped"},
        [clamped](NodeCase& node) {
          take_first_operand(node);
          if (!clamped) node.set_flag("split", node.has(1));
        }};
  }
  for (const std::string_view name : Binary::names) {
    forms[in_small_letters(name)] = {
        {in_rows, {name == "DIV" ? OperandRole::positive : OperandRole::values, Strides::any}},
        {"inplace"},
        derive_binary};
  }
  forms["add_id"] = {{in_rows, in_rows, expert_numbers}, {}, [](NodeCase& node) {
                       node.set("n_embd", {node.shape(0)[0]});
                       node.set("n_experts_used", {node.shape(0)[1]});
                       node.set("n_token", {node.shape(0)[2]});
                       node.set("n_experts", {node.bound = node.shape(1)[1]});
                     }};
}

void derive_soft_max(NodeCase& node) {
  take_first_operand(node);
  node.set_flag("mask", node.has(1));
  node.set_flag("sinks", node.has(2));
  if (!node.has(1)) return;
  const Shape& x = node.shape(0);
  const Shape& mask = node.shape(1);
  node.set("ne", {x[0], x[1], mask[2], mask[3]});
  node.set("nr23", {times(x[2], mask[2]), times(x[3], mask[3])});
  node.set_type("m_prec", 1);
}

void derive_rope(NodeCase& node) {
  take_first_operand(node);
  node.set_flag("ff", node.has(2));
  node.bound = node.field("n_ctx").integers()[0];
}

void add_row_forms(NodeForms& forms) {
  for (const char* name : {"rms_norm", "norm", "l2_norm"})
    forms[name] = {{in_rows}, {"eps", "inplace"}, take_first_operand};
  forms["group_norm"] = {{all_dense}, {"num_groups", "eps"}, take_first_operand};
  for (const char* name : {"sum", "sum_rows", "mean", "cumsum", "argmax"})
    forms[name] = {{all_dense}, {}, take_first_operand};
  forms["argsort"] = {{all_dense}, {"order"}, take_first_operand};
  forms["top_k"] = {{all_dense}, {"k"}, take_first_operand};
  forms["soft_max"] = {
      {all_dense, maybe_mask, maybe_sinks}, {"scale", "max_bias", "inplace"}, derive_soft_max};
  forms["rope"] = {{in_rows,
                    {OperandRole::positions, Strides::dense},
                    {OperandRole::positive, Strides::dense, true}},
                   {"n_dims", "mode", "n_ctx", "fs", "ef", "af", "n_offs", "freq_base",
                    "n_ctx_orig", "beta_fast", "beta_slow", "sections", "shift", "inplace"},
                   derive_rope};
}

void take_factors(NodeCase& node) {
  require(node.layout(1).type == Type{} ||
              (node.layout(1).type.name == "f16" && node.layout(0).type.name == "f16"),
          "the activations must be f32, or f16 beside f16 weights");
  node.set_type("type_a", 0);
  node.set_type("type_b", 1);
  node.set("k", {node.shape(0)[0]});
  node.set("m", {node.shape(0)[1]});
}

void derive_product(NodeCase& node) {
  const Shape& a = node.shape(0);
  const Shape& b = node.shape(1);
  take_factors(node);
  node.set("n", {b[1]});
  node.set("bs", {a[2], a[3]});
  node.set("nr", {times(b[2], a[2]), times(b[3], a[3])});
}

void derive_routed_product(NodeCase& node) {
  take_factors(node);
  node.set("n_mats", {node.bound = node.shape(0)[2]});
  node.set("n_used", {node.shape(2)[0]});
  node.set("n", {node.shape(1)[2]});
  node.set_flag("b", node.shape(1)[1] == 1);
}

void derive_attention(NodeCase& node) {
  const Shape& queries = node.shape(0);
  const Shape& keys = node.shape(1);
  node.set("hsk", {keys[0]});
  node.set("hsv", {node.shape(2)[0]});
  node.set("kv", {keys[1]});
  node.set("nh", {keys[2]});
  node.set("nb", {queries[1]});
  node.set("nr23", {times(queries[2], keys[2]), queries[3]});
  node.set_type("type_K", 1);
  node.set_type("type_V", 2);
  node.set_flag("mask", node.has(3));
  node.set_flag("sinks", node.has(4));
}

void add_product_forms(NodeForms& forms) {
  forms["mul_mat"] = {{{OperandRole::weights}, in_rows}, {"prec"}, derive_product};
  forms["mul_mat_id"] = {
      {{OperandRole::weights}, in_rows, expert_numbers}, {}, derive_routed_product};
  forms["flash_attn_ext"] = {{in_rows, in_rows, in_rows, maybe_mask, maybe_sinks},
                             {"scale", "max_bias", "logit_softcap", "prec"},
                             derive_attention};
  forms["ssm_conv"] = {{all_dense, all_dense}, {}, [](NodeCase& node) {
                         take_first_operand(node);
                         node.set("ne_b", node.shape(1));
                       }};
}

void derive_copy(NodeCase& node) {
  node.set_type("type_src", 0);
  node.set("ne_src", node.shape(0));
  if (!node.has(1)) return;
  require(!node.layout(1).type.quantized(), "only set_rows can write into a quantized tensor");
  node.set_type("type_dst", 1);
  node.set("ne_dst", node.shape(1));
}

void derive_get_rows(NodeCase& node) {
  const Shape& table = node.shape(0);
  node.set_type("type", 0);
  node.set("n", {table[0]});
  node.set("m", {node.bound = table[1]});
  node.set("be1", {table[2]});
  node.set("be2", {table[3]});
  node.set("r", {node.shape(1)[0]});
}

void derive_set_rows(NodeCase& node) {
  const Shape& cache = node.shape(0);
  const Shape& places = node.shape(2);
  node.set_type("type_dst", 0);
  node.set_type("type_src", 1);
  node.set_type("type_idx", 2);
  node.set("ne", {cache[0], node.bound = cache[1], places[1], places[2]});
  node.set("nr23", {times(cache[2], places[1]), times(cache[3], places[2])});
  node.set("r", {places[0]});
}

void add_movement_forms(NodeForms& forms) {
  forms["cont"] = {{in_any_order}, {}, [](NodeCase& node) {
                     take_first_operand(node);
                     node.set("permute", {0, 1, 2, 3});
                   }};
  forms["cpy"] = {
      {in_any_order, {OperandRole::destination, Strides::any, true}}, {"type_dst"}, derive_copy};
  forms["repeat"] = {{in_rows}, {"nr"}, take_first_operand};
  forms["concat"] = {{in_rows, in_rows}, {"dim"}, [](NodeCase& node) {
                       take_first_operand(node);
                       const int64_t axis = node.field("dim").integers()[0];
                       node.set("ne_b_d", {node.shape(1)[std::clamp<int64_t>(axis, 0, 3)]});
                     }};
  forms["get_rows"] = {{in_rows, {OperandRole::row_numbers}}, {}, derive_get_rows};
  forms["set_rows"] = {{{OperandRole::destination}, in_rows, {OperandRole::distinct_row_numbers}},
                       {},
                       derive_set_rows};
}

}  // namespace

void take_first_operand(NodeCase& node) {
  const Fields fields = fields_of(node.subject);
  node.set_type(fields[0].name, 0);
  node.set(fields[1].name, node.shape(0));
}

Field NodeCase::field(std::string_view name) {
  const Fields fields = fields_of(subject);
  return fields.at(std::ranges::find(fields, name, &Field::name) - fields.begin());
}

void NodeCase::set(std::string_view name, std::initializer_list<int64_t> numbers) {
  std::ranges::copy(numbers, field(name).integers().begin());
}

void NodeCase::set(std::string_view name, const Shape& shape) {
  std::ranges::copy(shape, field(name).integers().begin());
}

void NodeCase::set_flag(std::string_view name, bool value) {
  *std::get<bool*>(field(name).value) = value;
}

void NodeCase::set_type(std::string_view name, size_t operand) {
  *std::get<Type*>(field(name).value) = layout(operand).type;
}

const NodeForms& node_forms() {
  static const NodeForms forms = [] {
    NodeForms all;
    for (const auto add : {add_elementwise_forms, add_row_forms, add_product_forms,
                           add_movement_forms, add_image_forms, add_scan_forms})
      add(all);
    return all;
  }();
  return forms;
}

bool needs_stored_operands(std::string_view op) {
  return op == "MUL_MAT" || op == "MUL_MAT_ID" || op == "FLASH_ATTN_EXT" || op.starts_with("CONV_");
}

}  // namespace test_ops
