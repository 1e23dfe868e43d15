#include "backends/ggml/files/exported_node.hpp"

#include <algorithm>

#include "backends/ggml/library/api.hpp"
#include "ops/attention/flash_attn_ext.hpp"
#include "ops/elementwise/binary.hpp"
#include "ops/elementwise/gated.hpp"
#include "ops/elementwise/unary.hpp"
#include "ops/movement/copy.hpp"
#include "ops/movement/get_rows.hpp"
#include "ops/movement/set_rows.hpp"
#include "ops/product/mul_mat_id.hpp"
#include "ops/product/mul_mat_vec_fusion.hpp"
#include "ops/reduction/norm.hpp"
#include "ops/reduction/rms_norm.hpp"
#include "ops/reduction/soft_max.hpp"
#include "ops/rope/rope.hpp"
#include "ops/selection/argmax.hpp"
#include "ops/selection/count_equal.hpp"

namespace test_ops::ggml {
namespace {

/// The rows from one batch to the next, if they are more than the tensor has; otherwise 0.
int64_t stored_rows(const Layout& layout, size_t batch_axis) {
  const bool outer = layout.shape[batch_axis] == 1 && batch_axis == 2;
  const size_t axis = outer ? 3 : batch_axis;
  if (layout.shape[axis] == 1 || layout.strides[1] == 0) return 0;
  const int64_t rows = layout.strides[axis] / layout.strides[1];
  return rows > layout.shape[1] ? rows : 0;
}

/// A case has one permutation and one row stride for both operands, so it takes the weights'.
MulMat exported_product(const Layout& a, const Layout& b, bool f32) {
  MulMat op{.type_a = a.type,
            .type_b = b.type,
            .m = a.shape[1],
            .n = b.shape[1],
            .k = a.shape[0],
            .bs = {a.shape[2], a.shape[3]},
            .nr = {b.shape[2] / a.shape[2], b.shape[3] / a.shape[3]},
            .prec = f32 ? Precision::f32 : Precision::usual};
  if (a.shape[2] > 1 && a.strides[2] < a.strides[1]) op.per = {0, 2, 1, 3};
  const int64_t stored = a.strides[op.per[1]] / a.type.block_bytes * a.type.block_size;
  if (stored > op.k) op.k_v = stored;
  op.m_v = stored_rows(a, op.per[1] == 2 ? 3 : 2);
  return op;
}

SoftMax exported_soft_max(const ExportedNode& node) {
  const Shape& shape = node.sources[0].shape;
  SoftMax op{.type = node.sources[0].type,
             .ne = shape,
             .mask = node.sources.size() > 1,
             .sinks = node.sources.size() > 2,
             .scale = node.real(0),
             .max_bias = node.real(1)};
  if (op.mask) {
    const Layout& mask = node.sources[1];
    op.m_prec = mask.type;
    op.ne = {shape[0], shape[1], mask.shape[2], mask.shape[3]};
    op.nr23 = {shape[2] / mask.shape[2], shape[3] / mask.shape[3]};
  }
  return op;
}

MulMatId exported_experts(const Layout& a, const Layout& b, const Layout& ids) {
  return {.type_a = a.type,
          .type_b = b.type,
          .n_mats = a.shape[2],
          .n_used = ids.shape[0],
          .b = b.shape[1] < ids.shape[0],
          .m = a.shape[1],
          .n = ids.shape[1],
          .k = a.shape[0],
          .m_v = stored_rows(a, 2)};
}

Rope exported_rope(const ExportedNode& node) {
  const Layout& x = node.sources[0];
  return {.type = x.type,
          .ne_a = x.shape,
          .n_dims = int64_t{node.parameters[1]} * (node.parameters[2] == Rope::vision ? 2 : 1),
          .mode = node.parameters[2],
          .n_ctx = std::max<int64_t>(node.parameters[4], Rope{}.n_ctx),
          .fs = node.real(6),
          .ef = node.real(7),
          .af = node.real(8),
          .ff = node.sources.size() > 2,
          .v = x.strides[2] > x.type.bytes(x.shape[0]) * x.shape[1] ? 1 : 0,
          .n_offs = node.parameters[15],
          .freq_base = node.real(5),
          .n_ctx_orig = node.parameters[4],
          .beta_fast = node.real(9),
          .beta_slow = node.real(10),
          .sections = {node.parameters[11], node.parameters[12], node.parameters[13],
                       node.parameters[14]}};
}

FlashAttnExt exported_attention(const ExportedNode& node) {
  const Layout& q = node.sources[0];
  const Layout& k = node.sources[1];
  const Layout& v = node.sources[2];
  // The file leaves out the sources that are absent, so the last two are told apart by type.
  const bool mask = node.sources.size() > 3 && node.sources[3].type.name == "f16";
  return {.hsk = k.shape[0],
          .hsv = v.shape[0],
          .nh = k.shape[2],
          .nr23 = {q.shape[2] / k.shape[2], q.shape[3]},
          .kv = k.shape[1],
          .nb = q.shape[1],
          .mask = mask,
          .sinks = node.sources.size() > (mask ? 4U : 3U),
          .max_bias = node.real(1),
          .logit_softcap = node.real(2),
          .prec = node.parameters[3] == precision_f32 ? Precision::f32 : Precision::usual,
          .type_k = k.type,
          .type_v = v.type,
          .permute = k.strides[2] < k.strides[1] ? Shape{0, 2, 1, 3} : Shape{0, 1, 2, 3},
          .kv_view = false,
          .v_is_view_of_k = v.shape[0] < k.shape[0] && v.strides == k.strides,
          .own_scale = node.real(0)};
}

std::optional<Case> exported_elementwise(const Op& op, const ExportedNode& node) {
  Case subject(op);
  const Layout& x = node.sources[0];
  const Layout& last = node.sources.back();
  const int64_t layout = x.is_dense() ? dense_rows : corner_rows;
  if (auto* unary = subject.get<Unary>()) {
    unary->type = x.type;
    unary->ne = x.shape;
    unary->v = layout;
    for (size_t i = 0; i < unary->constants.size(); ++i) unary->constants[i] = node.real(i);
  } else if (auto* gated = subject.get<Gated>()) {
    *gated = {gated->name, x.type, x.shape, layout};
    if (gated->clamped()) {
      gated->alpha = node.real(2);
      gated->limit = node.real(3);
    } else {
      gated->split = node.sources.size() > 1;
      gated->swapped = !gated->split && node.parameters[1] != 0;
    }
  } else if (auto* binary = subject.get<Binary>()) {
    if (node.sources.size() != 2 || x.type != last.type) return std::nullopt;
    *binary = {.name = binary->name, .type = x.type, .ne = last.shape, .v = layout};
    std::ranges::transform(x.shape, last.shape, binary->nr.begin(), std::divides());
  } else {
    return std::nullopt;
  }
  return subject;
}

std::optional<Case> exported_movement(std::string_view op, const std::vector<Layout>& sources) {
  const Layout& x = sources[0];
  const Shape swapped_heads = {x.shape[0], x.shape[2], x.shape[1], x.shape[3]};
  if (op == "CONT" && x.strides[0] > x.strides[1])
    return DenseCopy{"CONT", {x.shape[1], x.shape[0], x.shape[2], x.shape[3]}, x.type};
  if (op == "CONT") return DenseCopy{"CONT", swapped_heads, x.type, false, {0, 2, 1, 3}};
  if (op == Cpy::name && sources.size() == 2)
    return Cpy{x.type, sources[1].type, x.shape, sources[1].shape};
  if (op == GetRows::name && sources.size() == 2)
    return GetRows{x.type, x.shape[0], x.shape[1], sources[1].shape[0], x.shape[2], x.shape[3]};
  if (op != SetRows::name || sources.size() != 3) return std::nullopt;
  const Shape& places = sources[1].shape;
  return SetRows{x.type,
                 sources[2].type,
                 sources[1].type,
                 {x.shape[0], sources[2].shape[1], places[1], places[2]},
                 {x.shape[2] / places[1], x.shape[3] / places[2]},
                 places[0]};
}

}  // namespace

bool is_misnumbered(std::string_view op, const ExportedNode& node) {
  // Every model has a MUL_MAT. No op near it in ggml's list takes just its two factors.
  constexpr auto neighbours =
      std::to_array<std::string_view>({"GROUP_NORM", "L2_NORM", "MUL_MAT_ID"});
  return std::ranges::count(neighbours, op) > 0 && node.sources.size() == 2;
}

std::string unknown_part(std::string_view op, const ExportedNode& node) {
  if (std::ranges::count(op_names(), op) == 0 || node.sources.empty()) return {};
  // The file leaves out the sources that are absent, so attention's list of rows may come early.
  constexpr size_t with_row_list = 6;
  const bool lists_rows = op == FlashAttnExt::name && node.sources.back().type.integer();
  return unknown_part(op, node.parameters, lists_rows ? with_row_list : node.sources.size());
}

std::optional<Case> exported_case(std::string_view op, const ExportedNode& node) {
  const std::vector<Layout>& sources = node.sources;
  const auto is_empty = [](const Layout& layout) {
    return std::ranges::count(layout.shape, 0) > 0;
  };
  if (sources.empty() || std::ranges::any_of(sources, is_empty)) return std::nullopt;
  if (op == MulMat::name && sources.size() == 2)
    return exported_product(sources[0], sources[1], node.parameters[0] == precision_f32);
  if (op == SoftMax::name) return exported_soft_max(node);
  if (op == CountEqual::name) return CountEqual{sources[0].type, sources[0].shape};
  if (op == RmsNorm::name)
    return RmsNorm{.type = sources[0].type, .ne = sources[0].shape, .eps = node.real(0)};
  if (op == Argmax::name) return Argmax{sources[0].type, sources[0].shape};
  if (op == MulMatId::name && sources.size() == 3)
    return exported_experts(sources[0], sources[1], sources[2]);
  if (op == Rope::name) return exported_rope(node);
  if (op == FlashAttnExt::name && sources.size() >= 3) return exported_attention(node);
  if (std::ranges::count(op_names(), op) == 0) return std::nullopt;
  const Op& known = op_named(op);
  if (op == "NORM" || op == "L2_NORM")
    return Norm{known.name, node.real(0), sources[0].type, sources[0].shape};
  return known.family == Family::elementwise ? exported_elementwise(known, node)
                                             : exported_movement(op, sources);
}

bool loses_hints(std::string_view op, const ExportedNode& node) {
  const std::vector<Word>& words = words_of(op);
  for (size_t i = 0; i < words.size(); ++i) {
    const int32_t number = node.parameters[i];
    const bool is_kept =
        words[i].values.empty() || (words[i].key == "prec" && number == precision_f32);
    if (number != 0 && !is_kept) return true;
  }
  return false;
}

}  // namespace test_ops::ggml
