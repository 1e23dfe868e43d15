#include "backends/ggml/files/nearest_case.hpp"

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/composite/node_keys.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/movement/copy.hpp"
#include "ops/product/mul_mat_id.hpp"
#include "ops/rope/rope.hpp"

namespace test_ops::ggml {
namespace {

constexpr Shape heads_first = {0, 2, 1, 3};

/// The rows from one batch to the next, if they are more than the tensor has; otherwise 0.
int64_t stored_rows(const Layout& layout, size_t batch_axis) {
  const bool outer = layout.shape[batch_axis] == 1 && batch_axis == 2;
  const size_t axis = outer ? 3 : batch_axis;
  if (layout.shape[axis] == 1 || layout.strides[1] == 0) return 0;
  const int64_t rows = layout.strides[axis] / layout.strides[1];
  return rows > layout.shape[1] ? rows : 0;
}

/// A case has one permutation and one row stride for both operands, so it takes the weights'.
void take_strides(const Layout& weights, MulMat& op) {
  if (weights.shape[2] > 1 && weights.strides[2] < weights.strides[1]) op.per = heads_first;
  const int64_t stored =
      weights.strides[op.per[1]] / weights.type.block_bytes * weights.type.block_size;
  if (stored > op.k) op.k_v = stored;
  op.m_v = stored_rows(weights, op.per[1] == 2 ? 3 : 2);
}

void take_strides(const Layout& keys, const Layout& values, FlashAttnExt& op) {
  if (keys.strides[2] < keys.strides[1]) op.permute = heads_first;
  op.kv_view = false;
  op.v_is_view_of_k = values.shape[0] < keys.shape[0] && values.strides == keys.strides;
}

void take_strides(const Layout& x, DenseCopy& op) {
  const bool transposed = x.strides[0] > x.strides[1];
  op.permute = transposed ? Shape{} : heads_first;
  std::swap(op.ne[1], op.ne[transposed ? 0 : 2]);
}

void take_strides(const Node& node, Case& subject) {
  const Layout& x = node.layout(0);
  if (auto* product = subject.get<MulMat>()) take_strides(x, *product);
  if (auto* experts = subject.get<MulMatId>()) experts->m_v = stored_rows(x, 2);
  if (auto* attention = subject.get<FlashAttnExt>())
    take_strides(node.layout(1), node.layout(2), *attention);
  if (auto* rope = subject.get<Rope>();
      rope != nullptr && x.strides[2] > x.type.bytes(x.shape[0]) * x.shape[1])
    rope->v = Rope::corner;
  if (node.is(ops::cont)) take_strides(x, *subject.get<DenseCopy>());
  if (node.op->family != Family::elementwise || x.is_dense()) return;
  for (const Field& field : fields_of(subject)) {
    if (field.name == "v") set_field(field, corner_rows);
  }
}

}  // namespace

std::optional<Case> nearest_case(const Node& node) {
  Case subject = keys_of(node);
  if (node.has(0)) take_strides(node, subject);
  return is_case_of(subject, node) ? std::optional(subject) : std::nullopt;
}

}  // namespace test_ops::ggml
