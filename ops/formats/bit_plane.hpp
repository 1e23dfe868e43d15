#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace test_ops {

/// Fields of `Bits` bits, packed from byte `At`. `Span` consecutive fields take the lowest bits of
/// `Span` bytes, the next `Span` the bits above those, and so on until these bytes are full.
template <int At, int Bits, int Span>
struct BitPlane {
  static constexpr int bits = Bits;
  static constexpr int layers = 8 / Bits;

  /// Adds each field to `values`, shifted left.
  template <int Count>
  static void merge_into(const std::byte* __restrict block, uint8_t* __restrict values, int shift) {
    for (int run = 0; run < Count / (Span * layers); ++run) {
      for (int layer = 0; layer < layers; ++layer) {
        for (int i = 0; i < Span; ++i) {
          const auto byte = static_cast<uint8_t>(block[At + run * Span + i]);
          values[(run * layers + layer) * Span + i] |= (byte >> layer * Bits & mask) << shift;
        }
      }
    }
  }

  template <int Count>
  static void store(const uint8_t* __restrict values, int shift, std::byte* __restrict block) {
    for (int run = 0; run < Count / (Span * layers); ++run) {
      for (int i = 0; i < Span; ++i) {
        int byte = 0;
        for (int layer = 0; layer < layers; ++layer) {
          byte |= (values[(run * layers + layer) * Span + i] >> shift & mask) << layer * Bits;
        }
        block[At + run * Span + i] = static_cast<std::byte>(byte);
      }
    }
  }

 private:
  static constexpr int mask = (1 << Bits) - 1;
};

/// One bit of each value, in order. A multiplication moves eight of them at once.
template <int At>
struct BitPlane<At, 1, 1> {
  static constexpr int bits = 1;

  template <int Count>
  static void merge_into(const std::byte* block, uint8_t* values, int shift) {
    for (int i = 0; i < Count / 8; ++i) {
      const uint64_t picked =
          static_cast<uint64_t>(block[At + i]) * each_byte & 0x8040201008040201U;
      uint64_t eight = 0;
      std::memcpy(&eight, values + 8 * i, sizeof eight);
      eight |= ((picked + 0x7F * each_byte) >> 7 & each_byte) << shift;
      std::memcpy(values + 8 * i, &eight, sizeof eight);
    }
  }

  template <int Count>
  static void store(const uint8_t* values, int shift, std::byte* block) {
    for (int i = 0; i < Count / 8; ++i) {
      uint64_t eight = 0;
      std::memcpy(&eight, values + 8 * i, sizeof eight);
      block[At + i] =
          static_cast<std::byte>((eight >> shift & each_byte) * 0x0102040810204080U >> 56);
    }
  }

 private:
  static constexpr uint64_t each_byte = 0x0101010101010101U;
};

/// `Count` integers whose bits are spread over planes, lowest bits first.
template <int Count, typename... Planes>
struct PackedFields {
  static constexpr int count = Count;

  static void load(const std::byte* block, uint8_t* values) {
    for (int i = 0; i < Count; ++i) values[i] = 0;
    int shift = 0;
    ((Planes::template merge_into<Count>(block, values, shift), shift += Planes::bits), ...);
  }

  static void store(const uint8_t* values, std::byte* block) {
    int shift = 0;
    ((Planes::template store<Count>(values, shift, block), shift += Planes::bits), ...);
  }
};

}  // namespace test_ops
