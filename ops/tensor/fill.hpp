#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace test_ops {

/// Each byte is the one that its position has in the word.
inline void fill_with(uint32_t word, std::byte* image, int64_t begin, int64_t count) {
  const uint32_t turned = std::rotr(word, static_cast<int>(8 * (begin % 4)));
  for (int64_t i = 0; i < count / 4; ++i) std::memcpy(image + begin + 4 * i, &turned, 4);
  std::memcpy(image + begin + count / 4 * 4, &turned, count % 4);
}

}  // namespace test_ops
