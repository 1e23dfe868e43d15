#pragma once

#include <cstdint>

#include "ops/tensor/fill.hpp"
#include "ops/tensor/type.hpp"

namespace test_ops {

/// What guard bands, gaps and outputs start as: a NaN in f32, f16 and bf16 alike.
inline constexpr uint32_t poison = 0x7FF5FFF5;

/// The gaps and guard bands of a tensor that is written hold a signalling NaN of its type instead.
/// A kernel that runs past the end computes on poison, and would otherwise write the same bytes
/// back. Any arithmetic turns it into plain poison.
inline constexpr uint32_t signalling_f32 = 0x7FB5FFF5;
inline constexpr uint32_t signalling_f16 = 0x7DF5FDF5;
inline constexpr uint32_t signalling_bf16 = 0x7FB5FFB5;

inline uint32_t signalling_nan(const Type& type) {
  return type.name == "f16"    ? signalling_f16
         : type.name == "bf16" ? signalling_bf16
                               : signalling_f32;
}

}  // namespace test_ops
