#pragma once

#include "ops/cases/describe.hpp"

// Each adds some related ops to the registry, from a file in the folder of their family. Their
// nodes have formulas, so no other layer needs to know their parameters.
namespace test_ops {

void add_joining_ops(Recipes& ops);
void add_padding_ops(Recipes& ops);
void add_inserting_ops(Recipes& ops);
void add_masking_ops(Recipes& ops);
void add_sequence_ops(Recipes& ops);
void add_elementwise_fusions(Recipes& ops);
void add_sum_ops(Recipes& ops);
void add_norm_chains(Recipes& ops);
void add_rope_chains(Recipes& ops);
void add_ranking_ops(Recipes& ops);
void add_unfolding_ops(Recipes& ops);
void add_pooling_ops(Recipes& ops);
void add_upscale_op(Recipes& ops);
void add_convolutions(Recipes& ops);
void add_transposed_convolutions(Recipes& ops);
void add_derived_products(Recipes& ops);
void add_hyper_connections(Recipes& ops);
void add_linear_attention_ops(Recipes& ops);
void add_state_space_ops(Recipes& ops);
void add_triangular_op(Recipes& ops);
void add_backward_ops(Recipes& ops);
void add_learning_ops(Recipes& ops);
void add_patch_ops(Recipes& ops);
void add_sparse_mask_op(Recipes& ops);
void add_transfer_op(Recipes& ops);

}  // namespace test_ops
