// The MUL_MAT_VEC_FUSION cases of each suite. Each rule hunts one kind of bug.

#include "ops/product/mul_mat_vec_fusion.hpp"

namespace test_ops {
namespace {

using FusionCases = std::vector<MulMatVecFusion>;

/// Each graph that a backend may recognize: dense or routed, with or without bias, gate and scale.
FusionCases fusion_graphs(const std::vector<Glu>& gates) {
  FusionCases graphs;
  for (const bool use_id : {false, true}) {
    for (const bool with_bias : {false, true}) {
      MulMatVecFusion op{
          .use_id = use_id, .with_bias = with_bias, .with_gate = false, .batch_dims = {3, 2}};
      if (use_id) {
        op.n_mats = 5;
        op.n_used = 3;
        op.b = with_bias;
        op.batch_dims = MulMatVecFusion{}.batch_dims;
      }
      graphs.push_back(op);
      op.with_gate = true;
      for (const Glu gate : gates) {
        op.glu_op = static_cast<int64_t>(gate);
        MulMatVecFusion& added = graphs.emplace_back(op);
        if (gate != Glu::swiglu_oai || with_bias) continue;
        added.alpha = 1.25F;
        added.limit = 3;
      }
      op.glu_op = MulMatVecFusion{}.glu_op;
      op.with_lane_scale = true;
      op.b = use_id && !with_bias;
      graphs.push_back(op);
    }
  }
  return graphs;
}

void add_fused(FusionCases& cases, MulMatVecFusion op, const Type& type, int64_t tokens,
               int64_t rows, int64_t k) {
  op.type = type;
  op.m = tokens;
  op.n = rows;
  op.k = whole_blocks(type, k);
  cases.push_back(op);
}

}  // namespace

std::vector<MulMatVecFusion> MulMatVecFusion::suite(const SuiteRequest& request) {
  if (request.size == SuiteSize::timing)
    return {{.type = type_named("q4_K"), .n = 14336, .k = 4096, .batch_dims = {1, 1}}};
  FusionCases cases;
  const Types families = kernel_families(request);
  const FusionCases common = fusion_graphs({Glu::swiglu, Glu::geglu});
  if (request.size == SuiteSize::classic) {
    for (const Type& type : families) {
      for (const MulMatVecFusion& op : common) add_fused(cases, op, type, 1, 32, 256);
    }
    return cases;
  }
  const FusionCases all = fusion_graphs(
      {Glu::reglu, Glu::geglu, Glu::swiglu, Glu::swiglu_oai, Glu::geglu_erf, Glu::geglu_quick});
  RoundRobin<Type> types(families);
  for (const MulMatVecFusion& op : all) add_fused(cases, op, types.next(), 1, 19, 256);
  if (request.size == SuiteSize::quick) return cases;

  for (const Type& type : families) {
    for (const MulMatVecFusion& op : all) add_fused(cases, op, type, 1, 16, 256);
  }
  // An odd count, so that each graph meets each rule.
  RoundRobin<MulMatVecFusion> graphs({common.begin() + 1, common.end()});
  for (const Type& type : request.types) {
    for (const int64_t rows : {1, 8, 33}) add_fused(cases, graphs.next(), type, 1, rows, 96);
    for (const int64_t k : {768, 4128}) add_fused(cases, graphs.next(), type, 1, 3, k);
    // Past the tokens that a backend fuses.
    for (const int64_t tokens : {2, 4, 9}) add_fused(cases, graphs.next(), type, tokens, 7, 256);
  }
  for (const int64_t rows : tile_edges(512, true))
    add_fused(cases, graphs.next(), types.next(), 1, rows, 32);
  for (const int64_t tokens : tile_edges(32, true))
    add_fused(cases, graphs.next(), types.next(), tokens, 32, 64);
  // Backends fuse scales only for the types whose models have them.
  for (const MulMatVecFusion& op : all) {
    if (!op.with_lane_scale) continue;
    for (const int64_t rows : {16, 19}) add_fused(cases, op, type_named("nvfp4"), 1, rows, 256);
  }
  for (const Pair batches : {Pair{1, 1}, {1, 3}, {5, 1}, {1025, 1}}) {
    for (const char* type : {"f16", "q4_0"})
      add_fused(cases, {.with_bias = true, .batch_dims = batches}, type_named(type), 1, 6, 64);
  }
  return cases;
}

}  // namespace test_ops
