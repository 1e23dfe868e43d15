#pragma once

#include "ops/cases/describe.hpp"

// Each adds some related ops to the registry, from a file in the folder of their family. Their
// nodes have formulas, so no other layer needs to know their parameters.
namespace test_ops {

void add_joining_ops(Ops& ops);
void add_padding_ops(Ops& ops);
void add_inserting_ops(Ops& ops);
void add_masking_ops(Ops& ops);
void add_sequence_ops(Ops& ops);
void add_elementwise_fusions(Ops& ops);
void add_sum_ops(Ops& ops);
void add_norm_chains(Ops& ops);
void add_rope_chains(Ops& ops);
void add_ranking_ops(Ops& ops);
void add_unfolding_ops(Ops& ops);
void add_pooling_ops(Ops& ops);
void add_upscale_op(Ops& ops);
void add_convolutions(Ops& ops);
void add_derived_products(Ops& ops);
void add_hyper_connections(Ops& ops);
void add_linear_attention_ops(Ops& ops);
void add_state_space_ops(Ops& ops);
void add_triangular_op(Ops& ops);
void add_backward_ops(Ops& ops);
void add_learning_ops(Ops& ops);
void add_patch_ops(Ops& ops);

}  // namespace test_ops
