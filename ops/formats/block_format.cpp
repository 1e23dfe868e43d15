#include "ops/formats/block_format.hpp"

#include "ops/formats/bit_plane.hpp"
#include "ops/formats/scale_storage.hpp"

namespace test_ops {
namespace {

/// Eight 6-bit scales and eight 6-bit offsets in the 12 bytes from byte 4. The first four of each
/// take the low bits of a byte; the others take a nibble, and the top bits of those bytes.
struct SixBitFactors {
  static constexpr int count = 16;

  static void load(const std::byte* block, uint8_t* values) {
    for (int half = 0; half < 2; ++half) {
      for (int i = 0; i < 4; ++i) {
        const auto shared = static_cast<int>(block[4 + 4 * half + i]);
        const int nibble = static_cast<int>(block[12 + i]) >> 4 * half & 15;
        values[8 * half + i] = shared & 63;
        values[8 * half + i + 4] = nibble | shared >> 6 << 4;
      }
    }
  }

  static void store(const uint8_t* values, std::byte* block) {
    for (int i = 0; i < 4; ++i) {
      block[4 + i] = static_cast<std::byte>(values[i] | values[i + 4] >> 4 << 6);
      block[8 + i] = static_cast<std::byte>(values[i + 8] | values[i + 12] >> 4 << 6);
      block[12 + i] = static_cast<std::byte>((values[i + 4] & 15) | (values[i + 12] & 15) << 4);
    }
  }
};

/// Each byte is a base-3 fraction of 256. A run's first digits come first, then its second ones.
struct TernaryDigits {
  struct Run {
    int bytes;
    int digits;
  };
  static constexpr std::array<Run, 3> runs = {{{32, 5}, {16, 5}, {4, 4}}};

  static void load(const std::byte* block, uint8_t* codes) {
    for (const auto [bytes, digits] : runs) {
      for (int i = 0; i < bytes; ++i) {
        auto fraction = static_cast<int>(*block++);
        for (int digit = 0; digit < digits; ++digit) {
          codes[digit * bytes + i] = fraction * 3 / 256;
          fraction = fraction * 3 % 256;
        }
      }
      codes += bytes * digits;
    }
  }

  static void store(const uint8_t* codes, std::byte* block) {
    for (const auto [bytes, digits] : runs) {
      for (int i = 0; i < bytes; ++i) {
        int number = 0;
        for (int digit = 0; digit < 5; ++digit) {
          number = number * 3 + (digit < digits ? codes[digit * bytes + i] : 0);
        }
        *block++ = static_cast<std::byte>((number * 256 + 242) / 243);
      }
      codes += bytes * digits;
    }
  }
};

template <int Count, typename... Planes>
CodeStorage planes() {
  return {PackedFields<Count, Planes...>::load, PackedFields<Count, Planes...>::store};
}

Levels consecutive(int lowest, int highest) {
  Levels levels{.values = {}, .lowest = lowest, .highest = highest};
  for (int level = lowest; level <= highest; ++level) levels.values.push_back(level);
  return levels;
}

Levels folded(int zero) {
  Levels levels = consecutive(-zero, zero - 1);
  levels.folded_zero = zero;
  return levels;
}

Levels twos_complement() {
  Levels levels{.values = {}, .lowest = -127, .highest = 127};
  for (int code = 0; code < 256; ++code) levels.values.push_back(static_cast<int8_t>(code));
  return levels;
}

Levels table(const std::vector<int>& values) {
  return {values, std::ranges::min(values), std::ranges::max(values), false};
}

}  // namespace

const std::vector<BlockFormat>& block_formats() {
  using namespace scale_storage;
  static const Levels nonlinear =
      table({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113});
  static const Levels doubled_e2m1 =
      table({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12});
  static const Levels ternary = {{-1, 0, 1, 2}, -1, 1};
  static const Levels folded_ternary = {
      .values = ternary.values, .lowest = -1, .highest = 1, .folded_zero = 1};
  static const std::vector<BlockFormat> formats = {
      {"q4_0", 32, planes<32, BitPlane<2, 4, 16>>(), single<0>(), folded(8)},
      {"q4_1", 32, planes<32, BitPlane<4, 4, 16>>(), single_with_offset<4>(), consecutive(0, 15)},
      {"q5_0", 32, planes<32, BitPlane<6, 4, 16>, BitPlane<2, 1, 1>>(), single<0>(), folded(16)},
      {"q5_1", 32, planes<32, BitPlane<8, 4, 16>, BitPlane<4, 1, 1>>(), single_with_offset<5>(),
       consecutive(0, 31)},
      {"q8_0", 32, planes<32, BitPlane<2, 8, 32>>(), single<0>(), twos_complement()},
      {"q2_K", 16, planes<256, BitPlane<16, 2, 32>>(),
       factors_with_offsets<80, PackedFields<32, BitPlane<0, 4, 16>>, 15>(), consecutive(0, 3)},
      {"q3_K", 16, planes<256, BitPlane<32, 2, 32>, BitPlane<0, 1, 32>>(),
       signed_factors<108, PackedFields<16, BitPlane<96, 4, 8>, BitPlane<104, 2, 4>>, 32>(),
       consecutive(-4, 3)},
      {"q4_K", 32, planes<256, BitPlane<16, 4, 32>>(), factors_with_offsets<0, SixBitFactors, 63>(),
       consecutive(0, 15)},
      {"q5_K", 32, planes<256, BitPlane<48, 4, 32>, BitPlane<16, 1, 32>>(),
       factors_with_offsets<0, SixBitFactors, 63>(), consecutive(0, 31)},
      {"q6_K", 16, planes<256, BitPlane<0, 4, 64>, BitPlane<128, 2, 32>>(),
       signed_factors<208, PackedFields<16, BitPlane<192, 8, 16>>, 0>(), consecutive(-32, 31)},
      {"iq4_nl", 32, planes<32, BitPlane<2, 4, 16>>(), single<0>(), nonlinear},
      {"iq4_xs", 32, planes<256, BitPlane<8, 4, 16>>(),
       signed_factors<0, PackedFields<8, BitPlane<4, 4, 1>, BitPlane<2, 2, 1>>, 32>(), nonlinear},
      {"mxfp4", 32, planes<32, BitPlane<1, 4, 16>>(), exponent_byte(), doubled_e2m1},
      {"nvfp4", 16, planes<64, BitPlane<4, 4, 8>>(), e4m3_bytes(), doubled_e2m1},
      {"tq1_0", 256, {TernaryDigits::load, TernaryDigits::store}, single<52>(), ternary},
      {"tq2_0", 256, planes<256, BitPlane<0, 2, 32>>(), single<64>(), folded_ternary},
      {"q1_0", 128, planes<128, BitPlane<2, 1, 1>>(), single<0>(), table({-1, 1})},
      {"q2_0", 64, planes<64, BitPlane<2, 2, 1>>(), single<0>(), ternary},
  };
  return formats;
}

}  // namespace test_ops
