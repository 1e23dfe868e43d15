#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace test_ops {

/// The Philox4x32-10 blocks of 32 consecutive counters. The first word counts, and must not wrap.
void philox_blocks(std::array<uint32_t, 4> counter, std::array<uint32_t, 2> key,
                   std::span<uint32_t, 128> words);

}  // namespace test_ops
