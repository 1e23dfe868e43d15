#include "ops/product/mul_mat.hpp"

#include <algorithm>

#include "ops/require.hpp"

namespace test_ops {
namespace {

constexpr Shape unpermuted = {0, 1, 2, 3};
constexpr int64_t max_repeats = 64;

void check_operand_type(const MulMat& op, const Type& type) {
  require(op.k % type.block_size == 0, "k={} is not a multiple of {}'s block of {}; try k={}", op.k,
          type.name, type.block_size,
          std::max<int64_t>(op.k / type.block_size, 1) * type.block_size);
  require(op.k_v % type.block_size == 0, "k_v={} is not a multiple of {}'s block of {}", op.k_v,
          type.name, type.block_size);
  require(!type.quantized() || op.per[0] == 0, "per must start with 0: {} blocks run along k",
          type.name);
}

void check_displacement(const MulMat& op) {
  if (op.pad == 0 && op.offset_a == 0) return;
  const Type& type = op.type_a;
  require_counts("pad and offset_a", {op.pad, op.offset_a}, 0);
  require(!type.quantized() && op.per == unpermuted,
          "pad and offset_a need weights that are neither quantized nor permuted");
  require(op.pad % type.block_bytes == 0 && op.offset_a % type.block_bytes == 0,
          "pad and offset_a must be whole elements of {} bytes", type.block_bytes);
  require(op.pad == 0 || (op.m_v > 0 && op.pad < type.bytes(op.k)),
          "pad needs m_v, and must be less than a row");
  const int64_t gap =
      op.k_v > 0 ? op.k_v - op.k : checked_product({std::max(op.m_v - op.m, int64_t{0}), op.k});
  require(op.offset_a <= type.bytes(gap), "offset_a must fit in the gap that k_v or m_v leaves");
}

void check_parameters(const MulMat& op) {
  require_positive("m", {&op.m, 1});
  require_positive("n", {&op.n, 1});
  require_positive("k", {&op.k, 1});
  require_positive("bs", op.bs);
  require_positive("nr", op.nr);
  require(op.o >= 1 && op.o <= max_repeats, "o must be from 1 to {}", max_repeats);
  require(std::ranges::is_permutation(op.per, unpermuted), "per must hold each of 0, 1, 2 and 3");
  require(op.k_v == 0 || op.k_v > op.k, "k_v={} must be 0 or more than k={}", op.k_v, op.k);
  require(op.m_v == 0 || op.m_v >= op.m, "m_v={} must be 0, or m={} or more", op.m_v, op.m);
  check_operand_type(op, op.type_a);
  check_operand_type(op, op.type_b);
  check_displacement(op);
  require(op.src1[0] >= -1 && op.src1[0] < op.src1[1] && op.src1[1] <= 1,
          "src1 must be a range within [-1,1]");
  require(!op.src_overlap ||
              (op.type_a == op.type_b && op.k_v == 0 && op.m_v == 0 && op.per == unpermuted),
          "src_overlap=1 needs type_a equal to type_b, and none of k_v, m_v and per");
}

View add_operand(Graph& graph, const MulMat& op, std::string name, const Type& type,
                 const Shape& shape, int64_t stored_rows) {
  const Shape whole = {std::max(op.k, op.k_v), stored_rows, shape[2], shape[3]};
  return graph.add_permuted(std::move(name), type, whole, shape, op.per);
}

}  // namespace

Fields MulMat::fields() {
  return {{"type_a", &type_a, Shown::always},
          {"type_b", &type_b, Shown::always},
          {"m", &m, Shown::always},
          {"n", &n, Shown::always, true},
          {"k", &k, Shown::always},
          {"bs", bs},
          {"nr", nr},
          {"per", per},
          {"k_v", &k_v},
          {"o", &o},
          {"src_overlap", &src_overlap},
          {"m_v", &m_v, Shown::never},
          on_request_if(pad != 0, {"pad", &pad, Shown::never}),
          {"one_hot", &one_hot, Shown::never},
          on_request_if(prec > Precision::f32, {"prec", &prec, Shown::never}),
          later_key("prec_src1", &prec_src1),
          later_key("offset_a", &offset_a),
          later_key("weights", &among_weights),
          later_key("src1", src1)};
}

bool MulMat::assign_alias(std::string_view key, std::string_view value) {
  if (key != "v") return false;
  bool viewed = false;
  Field{key, &viewed}.assign(value, {});
  if (viewed) k_v = checked_product({2, k});
  return true;
}

Graph MulMat::factors() const {
  check_parameters(*this);
  const Shape a_shape = {k, m, bs[0], bs[1]};
  const Shape b_shape = {k, n, checked_product({bs[0], nr[0]}), checked_product({bs[1], nr[1]})};
  Graph result;
  if (src_overlap) {
    View a = result.add_storage("ab", type_a,
                                {checked_product({2, k}), std::max(m, n), b_shape[2], b_shape[3]});
    View b = a;
    a.layout.shape = a_shape;
    b.layout.shape = b_shape;
    b.offset = type_a.bytes(k);
    result.inputs = {a, b};
  } else {
    View a = add_operand(result, *this, "a", type_a, a_shape, std::max(m, m_v) + (pad > 0 ? 1 : 0));
    if (pad > 0) a.layout.strides[2] = m_v * a.layout.strides[1] + pad;
    a.offset = offset_a;
    result.inputs = {a, add_operand(result, *this, "b", type_b, b_shape, n)};
  }
  result.storages[0].constant = among_weights;
  result.storages[result.inputs[activations].value().storage].one_hot = one_hot;
  return result;
}

Graph MulMat::graph() const {
  Graph result = factors();
  const Node product(ops::mul_mat, result.inputs, {{"prec", prec}, {"prec_src1", prec_src1}});
  View sum = result.apply(o == 1 ? "out" : "product", product);
  for (int64_t i = 2; i <= o; ++i)
    sum = result.apply(i == o ? "out" : "sum", ops::add, {sum, result.apply("product", product)});
  result.outputs = {sum};
  result.copies = o;
  return result;
}

MulMat MulMat::of(const Node& node) {
  const auto [k, m, batches, outer] = node.shape(weights);
  const Shape& columns = node.shape(activations);
  return {.type_a = node.type(weights),
          .type_b = node.type(activations),
          .m = m,
          .n = columns[1],
          .k = k,
          .bs = {batches, outer},
          .nr = {columns[2] / batches, columns[3] / outer},
          .prec = node.get<Precision>("prec"),
          .prec_src1 = node.get<Precision>("prec_src1")};
}

MulMat MulMat::of(const Graph& graph) {
  const Node& node = graph.nodes[0];
  MulMat op = of(node);
  op.o = graph.copies;
  op.one_hot = graph.storages[node.inputs[activations].value().storage].one_hot;
  return op;
}

double MulMat::work() const {
  // Decoding and describing a weight costs about as much as multiplying it by 16 columns.
  return static_cast<double>(batches()) * static_cast<double>(k + 64) *
         static_cast<double>(m + 16) * static_cast<double>(n + 16);
}

double MulMat::flops() const {
  return 2 * static_cast<double>(o * batches() * m * n) * static_cast<double>(k);
}

int64_t MulMat::weight_batch(int64_t batch) const {
  const int64_t inner = bs[0] * nr[0];
  return batch / inner / nr[1] * bs[0] + batch % inner / nr[0];
}

}  // namespace test_ops
