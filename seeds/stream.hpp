#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace test_ops {

/// Names a family of streams: one for each sample and tensor.
uint64_t stream_key(uint64_t seed, std::string_view subject);

/// Philox4x32-10 in counter mode. Every draw uses integer or exact arithmetic alone, so the values
/// are the same on every compiler and libm. Stored seeds depend on the order of the draws.
class Stream {
 public:
  Stream(uint64_t key, uint64_t sample, uint16_t tensor)
      : key_(key), sample_(sample), tensor_(tensor) {}

  uint32_t word() {
    if (used_ == words_.size()) refill();
    return words_[used_++];
  }

  /// From 0 to bound - 1.
  int64_t below(int64_t bound) {
    const uint64_t high = word();
    if (bound <= 1 << 20) return static_cast<int64_t>(high * bound >> 32);
    return static_cast<int64_t>((high << 32 | word()) % bound);
  }
  /// Both ends included.
  int between(int low, int high) { return low + static_cast<int>(below(high - low + 1)); }
  bool one_in(int64_t count) { return below(count) == 0; }
  float sign() { return one_in(2) ? -1.0F : 1.0F; }
  /// U(-1, 1), with 24 significant bits.
  float uniform();

  template <typename Range>
  auto pick(const Range& choices) {
    return choices[below(std::ssize(choices))];
  }

  void fill_bytes(std::span<std::byte> bytes);
  void fill_uniform(std::span<float> values);
  /// U(-1, 1) in 65,536 steps, at half the cost: enough for values about to be quantized.
  void fill_coarse_uniform(std::span<float> values);

 private:
  void refill();
  /// Up to `wanted` unused words, at least one.
  std::span<const uint32_t> take(size_t wanted);

  uint64_t key_;
  uint64_t sample_;
  uint16_t tensor_;
  uint64_t counter_ = 0;
  std::array<uint32_t, 128> words_{};
  size_t used_ = words_.size();
};

}  // namespace test_ops
