#include "backends/ggml/files/model_cases.hpp"
#include "ops/elementwise/binary.hpp"
#include "ops/elementwise/gated.hpp"
#include "ops/movement/copy.hpp"
#include "ops/movement/get_rows.hpp"
#include "ops/movement/set_rows.hpp"
#include "ops/reduction/norm.hpp"
#include "ops/reduction/rms_norm_mul_add.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/product/mul_mat_id.hpp"
#include "ops/product/mul_mat_vec_fusion.hpp"
#include "ops/reduction/rms_norm.hpp"
#include "ops/reduction/soft_max.hpp"
#include "ops/rope/rope.hpp"
#include "ops/selection/argmax.hpp"

namespace test_ops::ggml {
namespace {

constexpr std::array<int64_t, 2> token_counts = {1, 512};
/// Those on either side of where some backend hands a product, or attention, to another kernel.
constexpr std::array<int64_t, 11> hand_overs = {2, 3, 4, 8, 9, 16, 17, 31, 32, 63, 64};
constexpr int64_t context_tokens = 1024;

bool mentions(const Model::Weights& weights, std::string_view part) {
  return weights.name.find(part) != std::string::npos;
}

void add_products(const Model& model, const Model::Weights& weights, std::vector<Case>& cases) {
  const Type& type = weights.layout.type;
  const auto [k, rows, matrices, outer] = weights.layout.shape;
  const bool routed = mentions(weights, "exps");
  const int64_t used = routed ? model.number(".expert_used_count").value_or(1) : 1;
  Sizes counts(token_counts.begin(), token_counts.end());
  counts.insert(counts.end() - 1, hand_overs.begin(), hand_overs.end());
  for (const int64_t tokens : counts) {
    if (routed) {
      cases.emplace_back(
          MulMatId{type, Type{}, matrices, used, !mentions(weights, "down"), rows, tokens, k});
    } else {
      cases.emplace_back(MulMat{.type_a = type, .m = rows, .n = tokens, .k = k});
    }
  }
  if (mentions(weights, "ffn_gate") && !mentions(weights, "_inp")) {
    cases.emplace_back(MulMatVecFusion{.type = type,
                                       .n = rows,
                                       .k = k,
                                       .use_id = routed,
                                       .n_mats = matrices,
                                       .n_used = used,
                                       .b = routed,
                                       .batch_dims = {1, 1}});
  }
}

/// What a model does with its embeddings, and with the results of its gate.
void add_ops_around(const Model& model, const Model::Weights& weights, std::vector<Case>& cases) {
  const auto [k, rows, matrices, outer] = weights.layout.shape;
  const bool embeddings = weights.name == "token_embd.weight";
  if (embeddings) cases.emplace_back(Argmax{.ne = {rows, 1, 1, 1}});
  const int64_t used =
      mentions(weights, "exps") ? model.number(".expert_used_count").value_or(1) : 1;
  for (const int64_t tokens : token_counts) {
    if (embeddings) cases.emplace_back(GetRows{weights.layout.type, k, rows, tokens});
    if (mentions(weights, "ffn_gate") && !mentions(weights, "_inp"))
      cases.emplace_back(
          Gated{.name = "SWIGLU", .ne_a = {rows, used * tokens, 1, 1}, .split = true});
  }
}

struct Heads {
  int64_t count;
  int64_t in_cache;
  int64_t key_size;
  int64_t value_size;
};

void add_attention(const Heads& heads, int64_t tokens, std::vector<Case>& cases) {
  const Type& cache = type_named("f16");
  const Pair batches = {heads.in_cache, 1};
  const Pair sharing = {heads.count / heads.in_cache, 1};
  // With more queries, the reference takes minutes.
  const FlashAttnExt fused{.hsk = heads.key_size,
                           .hsv = heads.value_size,
                           .nh = heads.in_cache,
                           .nr23 = sharing,
                           .kv = context_tokens,
                           .nb = std::min<int64_t>(tokens, 64),
                           .permute = {0, 2, 1, 3},
                           .kv_view = false};
  cases.emplace_back(fused);
  cases.emplace_back(MulMat{.type_a = cache,
                            .m = context_tokens,
                            .n = tokens,
                            .k = heads.key_size,
                            .bs = batches,
                            .nr = sharing,
                            .per = {0, 2, 1, 3},
                            .prec = Precision::f32});
  cases.emplace_back(SoftMax{.ne = {context_tokens, tokens, 1, 1},
                             .mask = true,
                             .nr23 = {heads.count, 1},
                             .scale = fused.scale()});
  cases.emplace_back(MulMat{.type_a = cache,
                            .m = heads.value_size,
                            .n = tokens,
                            .k = context_tokens,
                            .bs = batches,
                            .nr = sharing,
                            .k_v = 2 * context_tokens});
}

void add_rotations(const Model& model, const Heads& heads, int64_t tokens,
                   std::vector<Case>& cases) {
  Rope op{.ne_a = {heads.key_size, heads.count, tokens, 1},
          .n_dims = model.number(".rope.dimension_count").value_or(heads.key_size),
          .n_ctx = model.number(".context_length").value_or(context_tokens),
          .fs = 1 / model.real(".rope.scaling.factor").value_or(1),
          .ff = model.has_tensor_like("rope_f"),
          .freq_base = model.real(".rope.freq_base").value_or(Rope{}.freq_base)};
  if (const auto original = model.number(".rope.scaling.original_context_length");
      original && op.fs != 1) {
    op.ef = 1;
    op.n_ctx_orig = *original;
    op.beta_fast = 32;
  }
  // The file does not say which; llama.cpp knows it for each architecture.
  for (const Rotation::Mode mode : {Rope::normal, Rope::neox}) {
    op.mode = mode;
    cases.emplace_back(op);
  }
}

/// The writes to the cache, the mask's conversion, and the merging of the heads.
void add_movements(const Heads& heads, int64_t tokens, std::vector<Case>& cases) {
  const Type& cache = type_named("f16");
  for (const int64_t size : {heads.key_size, heads.value_size})
    cases.emplace_back(SetRows{
        .type_dst = cache, .ne = {size * heads.in_cache, context_tokens, 1, 1}, .r = tokens});
  // Without flash attention the values are transposed, and so are written one at a time.
  const int64_t values = heads.value_size * heads.in_cache;
  cases.emplace_back(
      SetRows{.type_dst = cache, .ne = {1, values * context_tokens, 1, 1}, .r = values * tokens});
  cases.emplace_back(Cpy{Type{}, cache, {context_tokens, tokens, 1, 1}});
  cases.emplace_back(DenseCopy{
      .name = "CONT", .ne = {heads.value_size, tokens, heads.count, 1}, .permute = {0, 2, 1, 3}});
}

/// The norms with their weights, the residual sums, and the choice of the last token.
void add_residual_ops(const Model& model, int64_t width, int64_t tokens, std::vector<Case>& cases) {
  const Shape rows = {width, tokens, 1, 1};
  if (const auto eps = model.real(".attention.layer_norm_rms_epsilon")) {
    cases.emplace_back(RmsNorm{.ne = rows, .eps = *eps});
    cases.emplace_back(RmsNormMulAdd{.ne = rows, .eps = *eps});
  }
  if (const auto eps = model.real(".attention.layer_norm_epsilon"))
    cases.emplace_back(Norm{.name = "NORM", .eps = *eps, .ne = rows});
  cases.emplace_back(Binary{.name = "MUL", .ne = {width, 1, 1, 1}, .nr = {1, tokens, 1, 1}});
  cases.emplace_back(Binary{.name = "ADD", .ne = rows});
  cases.emplace_back(GetRows{Type{}, width, tokens, 1});
}

void add_layer_ops(const Model& model, std::vector<Case>& cases) {
  const auto count = model.number(".attention.head_count");
  const auto width = model.number(".embedding_length");
  if (!count || !width) return;
  const Heads heads{*count, model.number(".attention.head_count_kv").value_or(*count),
                    model.number(".attention.key_length").value_or(*width / *count),
                    model.number(".attention.value_length").value_or(*width / *count)};
  for (const int64_t tokens : token_counts) {
    add_residual_ops(model, *width, tokens, cases);
    add_movements(heads, tokens, cases);
    add_rotations(model, heads, tokens, cases);
    add_attention(heads, tokens, cases);
  }
  for (const int64_t tokens : hand_overs) add_attention(heads, tokens, cases);
}

/// What the model runs beyond the cases above, as its tensors and its keys show.
std::vector<std::string> parts_without_cases(const Model& model) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> parts = {
      {{"ssm_", "the scans of its state-space layers"},
       {"time_mix", "the scans of its RWKV layers"},
       {"conv", "its convolutions"},
       {"ffn_gate_inp", "the choice of experts"},
       {"attn_sinks", "the sinks of its attention"},
       {"attn_q_norm", "the norms of its heads"},
       {".bias", "the additions of its biases"}}};
  std::vector<std::string> found;
  for (const auto& [name, part] : parts) {
    if (model.has_tensor_like(name)) found.emplace_back(part);
  }
  if (!model.number(".attention.head_count") || !model.number(".embedding_length"))
    found.emplace_back("attention and the norms, whose sizes it does not state");
  if (model.real(".attn_logit_softcapping")) found.emplace_back("the soft cap of its attention");
  return found;
}

}  // namespace

FoundCases model_cases(const Model& model) {
  FoundCases found{{}, parts_without_cases(model)};
  for (const Model::Weights& weights : model.weights()) {
    add_products(model, weights, found.cases);
    add_ops_around(model, weights, found.cases);
  }
  add_layer_ops(model, found.cases);
  if (const size_t invalid = std::erase_if(found.cases, std::not_fn(is_valid))) {
    found.left_out.push_back(fmt::format("{} shapes that make no valid case", invalid));
  }
  return found;
}

}  // namespace test_ops::ggml
