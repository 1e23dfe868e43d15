// The operators whose results are indices or counts.
#include "ops/graph/operators.hpp"

#include "ops/graph/checks.hpp"

namespace test_ops {
namespace {

constexpr std::array<Choice, 2> sort_orders = {{{"ascending", 0}, {"descending", 1}}};

Layout indices_of_rows(const Node& node, int64_t count) {
  const auto [lanes, rows, batches, outer] = node.shape(0);
  require_counts("k and the length of a row", {count, lanes});
  require(count <= lanes, "k must not be above the length of a row");
  return Layout::dense(type_named("i32"), {count, rows, batches, outer});
}

Layout argmax_result(const Node& node) {
  const auto [lanes, rows, batches, outer] = like_first_float(node).shape;
  require(batches == 1 && outer == 1 && lanes <= INT32_MAX,
          "ARGMAX takes a 2-D tensor with rows below 2^31");
  return Layout::dense(type_named("i32"), {rows, 1, 1, 1});
}

Layout count_result(const Node& node) {
  for (const size_t side : {0, 1}) require_operand(node, side, type_named("i32"), node.shape(0));
  return Layout::dense(type_named("i64"), {1, 1, 1, 1});
}

Operator ranking(std::string_view name, std::string_view summary, std::vector<Attribute> attributes,
                 Layout (*result)(const Node&)) {
  return {.name = name,
          .family = Family::selection,
          .summary = summary,
          .operands = {{"x", Strides::even_rows}},
          .attributes = std::move(attributes),
          .result = result,
          .types = {"f32"},
          .traits = {Trait::several_answers, Trait::ranks, Trait::takes_masked}};
}

}  // namespace

const Operator ops::argmax =
    ranking("ARGMAX", "For each row, the index of a largest value", {}, argmax_result);
const Operator ops::argsort = ranking(
    "ARGSORT", "The indices of each row, in the order of their values", {{"order", 0, sort_orders}},
    [](const Node& node) { return indices_of_rows(node, node.shape(0)[0]); });
const Operator ops::top_k =
    ranking("TOP_K", "The indices of the k largest values of each row, in any order", {{"k", 4}},
            [](const Node& node) { return indices_of_rows(node, node.integer("k")); });

const Operator ops::count_equal{.name = "COUNT_EQUAL",
                                .family = Family::selection,
                                .summary = "The number of elements in which two tensors agree",
                                .operands = {{"a", Strides::dense, OperandRole::integers},
                                             {"b", Strides::dense, OperandRole::integers}},
                                .result = count_result,
                                // Few enough for many to agree.
                                .bound = [](const Node& /*node*/) -> int64_t { return 3; }};

}  // namespace test_ops
