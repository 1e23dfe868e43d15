#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace test_ops {

uint64_t random_seed();

/// Accepts decimal or 0x hex. Throws std::invalid_argument otherwise.
uint64_t parse_seed(std::string_view text);

std::string seed_text(uint64_t seed);

}  // namespace test_ops
