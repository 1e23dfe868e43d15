// The products of matrices.
#include "ops/graph/operators.hpp"

#include <bit>

#include "ops/graph/checks.hpp"
#include "ops/product/routing.hpp"

namespace test_ops {
namespace {

void require_factors(const Node& node) {
  for (const size_t factor : {0, 1})
    require(!node.type(factor).integer(), "a product does not take {} tensors",
            node.type(factor).name);
}

/// The coarsest formats for the sums, and for the activations.
std::vector<Attribute> with_precisions(std::vector<Attribute> others = {}) {
  others.insert(others.begin(), {{"prec", Precision::usual}, {"prec_src1", Precision::usual}});
  return others;
}

/// `inner` is the dimension of both operands that the sum runs over.
Layout batched_product(const Node& node, size_t inner) {
  require_factors(node);
  const Shape& a = node.shape(0);
  Shape b = node.shape(1);
  require_repeats("the batches of the first operand must divide those of the second",
                  {1, 1, a[2], a[3]}, b);
  b[inner] = a[inner];
  require_shape(node, 1, b);
  return f32_result({a[1 - inner], b[1 - inner], b[2], b[3]});
}

Layout matrix_product_result(const Node& node) {
  require_accumulator(node.get<Precision>("prec"));
  return batched_product(node, 0);
}

Layout hadamard_result(const Node& node) {
  const Shape& matrix = node.shape(0);
  require(matrix[0] == matrix[1] && std::has_single_bit(static_cast<uint64_t>(matrix[0])),
          "m and k must be one power of two");
  return matrix_product_result(node);
}

Layout routed_result(const Node& node) {
  require_factors(node);
  const auto [k, m, experts, outer] = node.shape(0);
  const int64_t used = node.shape(2)[0];
  const int64_t tokens = node.shape(1)[2];
  require_accumulator(node.get<Precision>("prec"));
  check_routing(experts, used);
  require_shape(node, 0, {k, m, experts, 1});
  require_shape(node, 1, {k, node.shape(1)[1] == 1 ? 1 : used, tokens, 1});
  require_operand(node, 2, type_named("i32"), {used, tokens, 1, 1});
  return f32_result({m, used, tokens, 1});
}

Layout indexer_result(const Node& node) {
  require_factors(node);
  const auto [size, heads, queries, streams] = node.shape(0);
  const int64_t keys = node.shape(1)[2];
  const int64_t masks = node.shape(3)[3];
  require_operand(node, 0, Type{}, node.shape(0));
  require_shape(node, 1, {size, 1, keys, streams});
  require_operand(node, 2, Type{}, {heads, queries, 1, streams});
  require_operand(node, 3, type_named("f16"), {keys, queries, 1, masks});
  require(streams % masks == 0, "the streams must be a multiple of those of the mask");
  return f32_result({keys, queries, 1, streams});
}

}  // namespace

const Operator ops::mul_mat{
    .name = "MUL_MAT",
    .family = Family::product,
    .summary = "out[i, j] = Σ weights[l, i] · activations[l, j], in each batch",
    .operands = {{"weights", Strides::whole_rows, OperandRole::weights}, {"activations"}},
    .attributes = with_precisions(),
    .result = matrix_product_result,
    .traits = {Trait::needs_stored_operands},
    .trained = {0, 1}};

const Operator ops::mul_mat_id{
    .name = "MUL_MAT_ID",
    .family = Family::product,
    .summary =
        "For each token and each expert that it uses: that expert's weights times the activations",
    .operands = {{"weights", Strides::whole_rows, OperandRole::weights},
                 {"activations"},
                 {"experts", Strides::whole_rows, OperandRole::distinct_row_numbers}},
    .attributes = with_precisions({{"skip", false}, {"dup", false}}),
    .result = routed_result,
    .traits = {Trait::needs_stored_operands},
    .bound = [](const Node& node) { return node.shape(0)[2]; }};

const Operator ops::mul_mat_hadamard{
    .name = "MUL_MAT_HADAMARD",
    .family = Family::product,
    .summary = "A MUL_MAT whose weights are the orthonormal Hadamard matrix, and which says so",
    .operands = {{"a", Strides::whole_rows, OperandRole::hadamard_matrix},
                 {.name = "b", .types = {"f32", "f16"}}},
    .attributes = with_precisions(),
    .result = hadamard_result,
    .types = {"f32"},
    .traits = {Trait::needs_stored_operands},
    .trained = {1}};

const Operator ops::out_prod{.name = "OUT_PROD",
                             .family = Family::product,
                             .summary = "out[i, j] = Σ a[i, l] · b[j, l]: the gradient of MUL_MAT",
                             .operands = {{"a"}, {"b", Strides::any}},
                             .result =
                                 [](const Node& node) {
                                   require_floats(node.op->name, node.type(1));
                                   return batched_product(node, 1);
                                 },
                             .traits = {Trait::needs_stored_operands}};

const Operator ops::lightning_indexer{
    .name = "LIGHTNING_INDEXER",
    .family = Family::product,
    .summary = "For each query and key: mask + Σ over the heads of weight · max(q · k, 0)",
    .operands = {{"q", Strides::even_rows},
                 {"k"},
                 {"weights"},
                 {"mask", Strides::whole_rows, OperandRole::mask}},
    .result = indexer_result,
    .traits = {Trait::needs_stored_operands}};

}  // namespace test_ops
