#include "seeds/stream.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "seeds/philox.hpp"
#include "seeds/vectorized.hpp"

namespace test_ops {
namespace {

static_assert(std::endian::native == std::endian::little, "samples are little-endian bytes");

float to_uniform(uint32_t word) {
  return static_cast<float>(static_cast<int32_t>(word)) * 0x1p-31F;
}

TEST_OPS_VECTORIZED void convert_words(std::span<const uint32_t> words, float* values) {
  for (size_t i = 0; i < words.size(); ++i) values[i] = to_uniform(words[i]);
}

TEST_OPS_VECTORIZED void convert_steps(const int16_t* steps, std::span<float> values) {
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = (static_cast<float>(steps[i]) + 0.5F) * 0x1p-15F;
}

uint32_t low_word(uint64_t value) {
  return static_cast<uint32_t>(value);
}

uint32_t high_word(uint64_t value) {
  return static_cast<uint32_t>(value >> 32);
}

}  // namespace

uint64_t stream_key(uint64_t seed, std::string_view subject) {
  return XXH3_64bits_withSeed(subject.data(), subject.size(), seed);
}

void Stream::refill() {
  philox_blocks({low_word(counter_), high_word(counter_) << 16 | tensor_, low_word(sample_),
                 high_word(sample_)},
                {low_word(key_), high_word(key_)}, words_);
  counter_ += words_.size() / 4;
  used_ = 0;
}

std::span<const uint32_t> Stream::take(size_t wanted) {
  if (used_ == words_.size()) refill();
  const auto taken = std::span(words_).subspan(used_, std::min(wanted, words_.size() - used_));
  used_ += taken.size();
  return taken;
}

float Stream::uniform() {
  return to_uniform(word());
}

void Stream::fill_bytes(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const auto words = take((bytes.size() + 3) / 4);
    const size_t count = std::min(bytes.size(), words.size_bytes());
    std::memcpy(bytes.data(), words.data(), count);
    bytes = bytes.subspan(count);
  }
}

void Stream::fill_uniform(std::span<float> values) {
  while (!values.empty()) {
    const auto words = take(values.size());
    convert_words(words, values.data());
    values = values.subspan(words.size());
  }
}

void Stream::fill_coarse_uniform(std::span<float> values) {
  std::array<int16_t, 256> steps;
  while (!values.empty()) {
    const size_t count = std::min(values.size(), steps.size());
    fill_bytes(std::as_writable_bytes(std::span(steps).first(count)));
    convert_steps(steps.data(), values.first(count));
    values = values.subspan(count);
  }
}

}  // namespace test_ops
