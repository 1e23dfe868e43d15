#include "seeds/run_seed.hpp"

#include <fmt/core.h>

#include <charconv>
#include <random>
#include <stdexcept>

namespace test_ops {

uint64_t random_seed() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

uint64_t parse_seed(std::string_view text) {
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  const std::string_view digits = text.substr(hex ? 2 : 0);
  uint64_t seed = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), seed, hex ? 16 : 10);
  if (error != std::errc() || end != digits.end()) {
    throw std::invalid_argument(
        fmt::format("seed '{}' is not a number from 0 to 2^64-1, in decimal or 0x hex", text));
  }
  return seed;
}

std::string seed_text(uint64_t seed) {
  return fmt::format("{:#x}", seed);
}

}  // namespace test_ops
