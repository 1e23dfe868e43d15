// What operators and recipes ask of sizes, types and operands.
#pragma once

#include "ops/graph/node.hpp"
#include "ops/require.hpp"

namespace test_ops {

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

// Each throws std::invalid_argument unless the operand is absent, or is as wanted.
void require_shape(const Node& node, size_t operand, const Shape& shape);
void require_operand(const Node& node, size_t operand, const Type& type, const Shape& shape);
/// Each size of `part` must divide that of `whole`.
void require_repeats(std::string_view what, const Shape& part, const Shape& whole);
void require_whole_blocks(const Type& type, int64_t length);
void require_eps(float eps);
/// Sums are kept in floats.
void require_accumulator(Precision precision);

/// A dense result with the type and shape of the first operand.
Layout like_first(const Node& node);
/// The same, for an operator that takes only floats.
Layout like_first_float(const Node& node);
/// A dense result with the type of the first operand.
Layout shaped(const Node& node, const Shape& shape);
inline Layout f32_result(const Shape& shape) {
  return Layout::dense(Type{}, shape);
}

}  // namespace test_ops
