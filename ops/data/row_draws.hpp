#pragma once

#include <limits>
#include <span>

#include "ops/tensor/type.hpp"
#include "seeds/stream.hpp"

// Draws for the ops that reduce along a row.
namespace test_ops {

inline constexpr float masked = -std::numeric_limits<float>::infinity();

inline void rescale(std::span<float> row, float factor, float shift = 0) {
  for (float& value : row) value = factor * value + shift;
}

/// Brings values that would overflow the type within its range.
void keep_finite(const Type& type, std::span<float> row);

/// Half of the time one of the lanes that reductions forget: the first, or one of the last few.
int64_t edge_biased_lane(Stream& stream, int64_t lanes);

/// Causal, sliding-window and tiled masks. Each leaves a lane open.
void mask_lanes(Stream& stream, std::span<float> row);

}  // namespace test_ops
