#pragma once

#include <algorithm>
#include <concepts>

#include "ops/cases/field.hpp"
#include "ops/cases/suite_rules.hpp"
#include "ops/data/sample.hpp"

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

/// The parameters of a case, as a struct. The members of a family may share one.
template <typename T>
concept Parameters = requires(T op, const Sample& sample, const SuiteRequest& request) {
  { op.name } -> std::convertible_to<std::string_view>;
  { T::axes } -> std::convertible_to<Axes>;
  { op.fields() } -> std::same_as<Fields>;
  // Throws std::invalid_argument if the parameters make no sense together.
  { op.graph() } -> std::same_as<Graph>;
  // Names a variant that parses but that we cannot judge; empty otherwise.
  { op.missing_variant() } -> std::same_as<std::string>;
  // Roughly the operations in one sample.
  { op.work() } -> std::same_as<double>;
  op.generate(sample);
  { op.suite(request) } -> std::same_as<std::vector<T>>;
};

/// Throws std::invalid_argument unless each is at least 1.
void require_positive(std::string_view name, std::span<const int64_t> sizes);
/// The most that a count, a stride or a padding may be, since ggml keeps them in an int.
inline constexpr int64_t largest_count = int64_t{1} << 30;
/// Throws std::invalid_argument unless each is from `least` to `largest_count`.
void require_counts(std::string_view names, std::initializer_list<int64_t> counts,
                    int64_t least = 1);
/// Throws std::invalid_argument for a quantized or integer type.
void require_floats(std::string_view op, const Type& type);

/// Throws std::invalid_argument if it overflows.
Shape scaled_shape(const Shape& shape, const Shape& factors);
/// The work of an op that spends about as much on each element of a tensor as a formula does.
double elementwise_work(const Shape& shape);
/// The same, for each tensor of a graph.
double elementwise_work(const Graph& graph);
/// The missing variant of an op that ggml defines only for these types.
std::string unless_one_of(const Type& type, std::initializer_list<std::string_view> names);
inline std::string unless_f32(const Type& type) {
  return unless_one_of(type, {"f32"});
}

}  // namespace test_ops
