#pragma once

#include "ops/formats/codec.hpp"

namespace test_ops {

/// Uses the processor's own conversions where it has them.
class F16Codec final : public Codec {
 public:
  void decode(const std::byte* halves, std::span<float> values) const override;
  void encode(std::span<const float> values, std::byte* halves) const override;
};

}  // namespace test_ops
