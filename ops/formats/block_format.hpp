#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "seeds/stream.hpp"

namespace test_ops {

inline constexpr int max_block_size = 256;

/// For each part of a block: weight = scale * level + offset.
struct PartScales {
  std::array<float, 16> scale{};
  std::array<float, 16> offset{};
};

/// How a format stores its codes, one for each weight.
struct CodeStorage {
  void (*load)(const std::byte* block, uint8_t* codes);
  void (*store)(const uint8_t* codes, std::byte* block);
};

/// How a format stores its scales.
struct ScaleStorage {
  void (*load)(const std::byte* block, PartScales& scales);
  /// Stores the nearest that the format can hold.
  void (*fit)(const PartScales& wanted, std::byte* block);
  /// Makes the block's own scale a power of two, and leaves the parts' integer factors alone.
  void (*make_exact)(Stream& stream, int exponent, std::byte* block);
  int largest_factor = 1;
  bool stores_offsets = false;
  bool allows_negative = true;
};

/// What each code stands for.
struct Levels {
  /// Indexed by code.
  std::vector<int> values;
  /// The range that the encoder uses.
  int lowest = 0;
  int highest = 0;
  /// Consecutive integers, so the encoder can round where otherwise it must search.
  bool linear = true;
  /// The code of level 0, where kernels multiply the codes and subtract this as an offset.
  int folded_zero = 0;
};

struct BlockFormat {
  std::string_view name;
  /// Weights that share a scale.
  int part_size;
  CodeStorage codes;
  ScaleStorage scales;
  Levels levels;
};

const std::vector<BlockFormat>& block_formats();

}  // namespace test_ops
