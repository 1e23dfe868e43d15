#pragma once

#include "ops/formats/block_format.hpp"
#include "ops/formats/codec.hpp"

namespace test_ops {

/// The codec of any format that a BlockFormat describes.
class BlockCodec final : public Codec {
 public:
  explicit BlockCodec(const BlockFormat& format);

  void decode(const std::byte* blocks, std::span<float> values) const override;
  void encode(std::span<const float> values, std::byte* blocks) const override;
  bool has_offsets() const override;
  void decode_offsets(const std::byte* blocks, std::span<float> offsets) const override;
  int largest_level() const override;
  void write_exact(Stream& stream, int exponent, std::byte* block) const override;

 private:
  // Apart from the virtual functions, which cannot be compiled for several processors.
  void decode_blocks(const std::byte* blocks, std::span<float> values) const;
  void encode_blocks(std::span<const float> values, std::byte* blocks) const;
  PartScales ideal_scales(const float* values) const;
  void choose_codes(const float* values, float scale, float offset, uint8_t* codes) const;

  const BlockFormat& format_;
  Type type_;
  int parts_;
  std::array<float, 256> level_of_code_{};
  /// Indexed by half levels up from the lowest, since every boundary lies on one.
  std::array<uint8_t, 512> nearest_code_{};
};

}  // namespace test_ops
