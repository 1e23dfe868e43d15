// Every op that test-ops has.
#include <algorithm>

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/cases/groups.hpp"
#include "ops/composite/graph_case.hpp"
#include "ops/elementwise/binary.hpp"
#include "ops/elementwise/gated.hpp"
#include "ops/elementwise/unary.hpp"
#include "ops/movement/copy.hpp"
#include "ops/movement/get_rows.hpp"
#include "ops/movement/set_rows.hpp"
#include "ops/near_miss.hpp"
#include "ops/product/mul_mat_id.hpp"
#include "ops/product/mul_mat_vec_fusion.hpp"
#include "ops/reduction/norm.hpp"
#include "ops/reduction/rms_norm.hpp"
#include "ops/reduction/rms_norm_mul_add.hpp"
#include "ops/reduction/soft_max.hpp"
#include "ops/rope/rope.hpp"
#include "ops/selection/argmax.hpp"
#include "ops/selection/count_equal.hpp"

namespace test_ops {
namespace {

Recipes make_recipes() {
  using enum Family;
  Recipes ops;
  ops.push_back(describe(product, MulMat{},
                         {.assign_alias = &MulMat::assign_alias,
                          .flops = &MulMat::flops,
                          .has_long_sums = &MulMat::has_long_sums,
                          .sharpen = &MulMat::sharpen,
                          .shared_roundings = &MulMat::shared_roundings}));
  ops.push_back(describe(reduction, SoftMax{}));
  ops.push_back(describe(selection, CountEqual{}));
  ops.push_back(describe(reduction, RmsNorm{}));
  ops.push_back(describe(selection, Argmax{}));
  ops.push_back(describe(product, MulMatVecFusion{},
                         {.flops = &MulMatVecFusion::flops,
                          .unread_bytes = &MulMatVecFusion::unread_bytes,
                          .inner_product = &MulMatVecFusion::product}));
  ops.push_back(describe(product, MulMatId{},
                         {.flops = &MulMatId::flops,
                          .unread_bytes = &MulMatId::unread_bytes,
                          .inner_product = &MulMatId::product}));
  ops.push_back(describe(rope, Rope{}));
  ops.push_back(describe(attention, FlashAttnExt{},
                         {.assign_alias = &FlashAttnExt::assign_alias,
                          .flops = &FlashAttnExt::flops,
                          .unread_bytes = &FlashAttnExt::unread_bytes,
                          .scratch_bytes = &FlashAttnExt::scratch_bytes,
                          .has_long_sums = &FlashAttnExt::has_long_sums,
                          .sharpen = &FlashAttnExt::sharpen,
                          .shared_roundings = &FlashAttnExt::shared_roundings}));
  for (const Unary::Member& member : unary_ops())
    ops.push_back(describe(elementwise, Unary(member), {.assign_alias = &Unary::assign_alias}));
  for (const std::string_view name : Gated::names)
    ops.push_back(describe(elementwise, Gated{name}));
  for (const std::string_view name : Binary::names)
    ops.push_back(describe(elementwise, Binary{name}, {.assign_alias = &Binary::assign_alias}));
  ops.push_back(describe(reduction, Norm{"NORM", 1e-6F}));
  ops.push_back(describe(reduction, Norm{"L2_NORM", 1e-12F}));
  ops.push_back(describe(reduction, RmsNormMulAdd{}));
  ops.push_back(describe(movement, Cpy{}, {.assign_alias = &Cpy::assign_alias}));
  ops.push_back(describe(movement, DenseCopy{"CONT", {10, 10, 10, 1}}));
  ops.push_back(describe(movement, DenseCopy{"DUP", {10, 10, 20, 1}}));
  ops.push_back(describe(movement, GetRows{}, {.assign_alias = &GetRows::assign_alias}));
  ops.push_back(describe(movement, SetRows{}));
  for (const auto add_group :
       {add_joining_ops,      add_padding_ops,       add_inserting_ops,
        add_masking_ops,      add_sequence_ops,      add_elementwise_fusions,
        add_sum_ops,          add_norm_chains,       add_rope_chains,
        add_ranking_ops,      add_unfolding_ops,     add_pooling_ops,
        add_upscale_op,       add_convolutions,      add_transposed_convolutions,
        add_derived_products, add_hyper_connections, add_linear_attention_ops,
        add_state_space_ops,  add_triangular_op,     add_backward_ops,
        add_learning_ops,     add_patch_ops,         add_sparse_mask_op,
        add_transfer_op})
    add_group(ops);
  ops.push_back(describe(graph, GraphCase{},
                         {.flops = &GraphCase::flops, .scratch_bytes = &GraphCase::scratch_bytes}));
  return ops;
}

}  // namespace

const std::vector<std::string>& family_names() {
  static const std::vector<std::string> names = {
      "product",  "attention", "rope", "row-reduction", "selection", "elementwise",
      "movement", "window",    "scan", "training",      "graph"};
  return names;
}

const Recipes& all_recipes() {
  static const Recipes ops = make_recipes();
  return ops;
}

const std::vector<std::string>& op_names() {
  static const auto names = [] {
    std::vector<std::string> result;
    for (const auto& op : all_recipes()) result.emplace_back(op->name);
    return result;
  }();
  return names;
}

bool is_of_first_release(const Recipe& op) {
  constexpr std::array first = {MulMat::name,   SoftMax::name, CountEqual::name,
                                RmsNorm::name,  Argmax::name,  MulMatVecFusion::name,
                                MulMatId::name, Rope::name,    FlashAttnExt::name};
  return std::ranges::count(first, op.name) > 0;
}

const Recipe& recipe_named(std::string_view name) {
  // Its name in the logs of ggml 1.0.
  if (name == "MUL_MAT_FUSION") name = MulMatVecFusion::name;
  return *all_recipes()[index_of_name("op", name, op_names())];
}

}  // namespace test_ops
