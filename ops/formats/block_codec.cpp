#include "ops/formats/block_codec.hpp"

#include <algorithm>
#include <cmath>

#include "ops/tensor/half.hpp"
#include "seeds/vectorized.hpp"

namespace test_ops {
namespace {

/// Changes no part's size, but tells the compiler that its loops need no tails.
int whole_groups(int size) {
  return size & -static_cast<int>(group_size);
}

/// Maps floats to integers in the same order, and back: integer minima and maxima vectorize.
int32_t flip_negative(int32_t bits) {
  return bits ^ (bits >> 31 & 0x7FFFFFFF);
}

std::pair<float, float> value_range(const float* values, int count) {
  int32_t low = INT32_MAX;
  int32_t high = INT32_MIN;
  for (int i = 0; i < whole_groups(count); ++i) {
    const int32_t ordered = flip_negative(std::bit_cast<int32_t>(values[i]));
    low = std::min(low, ordered);
    high = std::max(high, ordered);
  }
  return {std::bit_cast<float>(flip_negative(low)), std::bit_cast<float>(flip_negative(high))};
}

}  // namespace

BlockCodec::BlockCodec(const BlockFormat& format)
    : format_(format),
      type_(type_named(format.name)),
      parts_(static_cast<int>(type_.block_size) / format.part_size) {
  const Levels& levels = format.levels;
  std::ranges::copy(levels.values, level_of_code_.begin());
  for (int half = 0; half <= 2 * (levels.highest - levels.lowest); ++half) {
    const auto distance = [&](int level) {
      return std::abs(4 * (level - levels.lowest) - (2 * half + 1));
    };
    nearest_code_[half] =
        std::ranges::min_element(levels.values, {}, distance) - levels.values.begin();
  }
}

TEST_OPS_VECTORIZED void BlockCodec::decode_blocks(const std::byte* blocks,
                                                   std::span<float> values) const {
  std::array<uint8_t, max_block_size> codes{};
  PartScales scales;
  const int size = whole_groups(format_.part_size);
  const auto first_level = static_cast<int8_t>(format_.levels.values[0]);
  for (float* out = values.data(); out < values.data() + values.size();
       blocks += type_.block_bytes) {
    format_.codes.load(blocks, codes.data());
    format_.scales.load(blocks, scales);
    for (int part = 0; part < parts_; ++part, out += size) {
      const uint8_t* code = &codes[part * size];
      const float scale = scales.scale[part];
      // Adding -0 changes nothing, not even the sign of a zero.
      const float offset = format_.scales.stores_offsets ? scales.offset[part] : -0.0F;
      if (format_.levels.linear) {
        for (int i = 0; i < size; ++i) {
          out[i] = scale * static_cast<float>(static_cast<int8_t>(code[i] + first_level)) + offset;
        }
      } else {
        for (int i = 0; i < size; ++i) out[i] = scale * level_of_code_[code[i]];
      }
    }
  }
}

PartScales BlockCodec::ideal_scales(const float* values) const {
  PartScales ideal;
  const auto lowest = static_cast<float>(format_.levels.lowest);
  const auto highest = static_cast<float>(format_.levels.highest);
  for (int part = 0; part < parts_; ++part) {
    const auto [low, high] = value_range(values + part * format_.part_size, format_.part_size);
    if (format_.scales.stores_offsets) {
      ideal.offset[part] = format_.scales.allows_negative ? low : std::min(low, 0.0F);
      ideal.scale[part] = (high - ideal.offset[part]) / highest;
    } else if (-lowest > highest) {
      // The value furthest from zero gets the level furthest from zero.
      ideal.scale[part] = (high > -low ? high : low) / lowest;
    } else {
      ideal.scale[part] = std::max(std::abs(high), std::abs(low)) / highest;
    }
  }
  return ideal;
}

void BlockCodec::choose_codes(const float* __restrict values, float scale, float offset,
                              uint8_t* __restrict codes) const {
  const Levels& levels = format_.levels;
  const int size = whole_groups(format_.part_size);
  const float inverse = std::abs(scale) < 0x1p-100F ? 0 : 1 / scale;
  const auto lowest = static_cast<float>(levels.lowest);
  const auto highest = static_cast<float>(levels.highest);
  const auto level = [&](int i) {
    return std::min(std::max((values[i] - offset) * inverse, lowest), highest);
  };
  if (levels.linear) {
    const int first = levels.values[0];
    for (int i = 0; i < size; ++i) codes[i] = static_cast<int>(nearest_integer(level(i))) - first;
  } else {
    for (int i = 0; i < size; ++i)
      codes[i] = nearest_code_[static_cast<int>(2 * (level(i) - lowest))];
  }
}

TEST_OPS_VECTORIZED void BlockCodec::encode_blocks(std::span<const float> values,
                                                   std::byte* blocks) const {
  std::array<uint8_t, max_block_size> codes{};
  PartScales stored;
  for (size_t start = 0; start < values.size();
       start += type_.block_size, blocks += type_.block_bytes) {
    format_.scales.fit(ideal_scales(&values[start]), blocks);
    format_.scales.load(blocks, stored);
    for (int part = 0; part < parts_; ++part) {
      const int first = part * format_.part_size;
      choose_codes(&values[start + first], stored.scale[part], stored.offset[part], &codes[first]);
    }
    format_.codes.store(codes.data(), blocks);
  }
}

void BlockCodec::decode(const std::byte* blocks, std::span<float> values) const {
  decode_blocks(blocks, values);
}

void BlockCodec::encode(std::span<const float> values, std::byte* blocks) const {
  encode_blocks(values, blocks);
}

bool BlockCodec::has_offsets() const {
  return format_.scales.stores_offsets || format_.levels.folded_zero != 0;
}

void BlockCodec::decode_offsets(const std::byte* blocks, std::span<float> offsets) const {
  PartScales scales;
  const auto zero = static_cast<float>(format_.levels.folded_zero);
  for (auto out = offsets.begin(); out != offsets.end(); blocks += type_.block_bytes) {
    format_.scales.load(blocks, scales);
    for (int part = 0; part < parts_; ++part) {
      out = std::fill_n(out, format_.part_size / group_size,
                        scales.offset[part] - zero * scales.scale[part]);
    }
  }
}

int BlockCodec::largest_level() const {
  return std::max(-format_.levels.lowest, format_.levels.highest) * format_.scales.largest_factor;
}

void BlockCodec::write_exact(Stream& stream, int exponent, std::byte* block) const {
  stream.fill_bytes({block, static_cast<size_t>(type_.block_bytes)});
  format_.scales.make_exact(stream, exponent, block);
}

}  // namespace test_ops
