#pragma once

#include <algorithm>
#include <concepts>

#include "ops/cases/field.hpp"
#include "ops/cases/suite_rules.hpp"
#include "ops/data/sample.hpp"
#include "ops/graph/checks.hpp"
#include "ops/graph/operators.hpp"

namespace test_ops {

using Pair = std::array<int64_t, 2>;

/// What a failure message calls one dimension of an output, such as "row" and "m".
struct Axis {
  std::string_view noun;
  std::string_view index;
};

using Axes = std::array<Axis, 4>;

/// Of an op that works on rows. A lane is a position within a row.
inline constexpr Axes row_axes = {
    {{"lane", "i0"}, {"row", "i1"}, {"batch", "i2"}, {"outer batch", "i3"}}};

inline constexpr Axes image_axes = {
    {{"column", "i0"}, {"row", "i1"}, {"channel", "i2"}, {"batch", "i3"}}};

/// The keys of a recipe, as a struct. The members of a family may share one. It may also have
/// `work()`, roughly the operations in one sample, and `missing_variant()`, which names keys that
/// parse but that we cannot judge.
template <typename T>
concept Parameters = requires(T op, const Sample& sample, const SuiteRequest& request) {
  { op.name } -> std::convertible_to<std::string_view>;
  { T::axes } -> std::convertible_to<Axes>;
  { op.fields() } -> std::same_as<Fields>;
  // Throws std::invalid_argument if the parameters make no sense together.
  { op.graph() } -> std::same_as<Graph>;
  op.generate(sample);
  { op.suite(request) } -> std::same_as<std::vector<T>>;
};

/// The work of an op that spends about as much on each element of a tensor as a formula does.
double elementwise_work(const Shape& shape);
/// The same, for each tensor of a graph.
double elementwise_work(const Graph& graph);
/// The missing variant of a fusion that is defined only for these types.
std::string unless_one_of(const Type& type, std::initializer_list<std::string_view> names);

/// Those of the keys that are attributes of the operator.
Settings settings_for(const Operator& op, const Fields& keys);

struct DenseInput {
  Type type;
  Shape shape;
};

/// A graph without nodes, whose inputs have the names of the operator's operands.
Graph dense_inputs(const Operator& op, std::initializer_list<DenseInput> inputs);
/// Moves an input that is all of its storage this many elements into a longer one.
void misalign(Graph& graph, size_t input, int64_t elements);
/// Applies the operator to all inputs. It takes `inplace` and its attributes from the keys of those
/// names, and then from `others`.
Graph with_single_node(const Operator& op, Graph graph, const Fields& keys, const Settings& others);

template <typename Keys>
Graph single_node(const Operator& op, Graph graph, Keys keys, const Settings& others = {}) {
  return with_single_node(op, std::move(graph), keys.fields(), others);
}

/// The same for the operator that has the recipe's name, on dense inputs.
template <typename Keys>
Graph single_node(const Keys& keys, std::initializer_list<DenseInput> inputs,
                  const Settings& others = {}) {
  const Operator& op = operator_named(keys.name);
  return single_node(op, dense_inputs(op, inputs), keys, others);
}

}  // namespace test_ops
