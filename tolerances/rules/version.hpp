#pragma once

#include <array>
#include <string_view>

namespace test_ops {

/// Major, minor and patch. A ggml that reports none counts as the oldest, with all zeros.
using Version = std::array<int, 3>;

/// The numbers that the text leaves out are `missing`.
Version parse_version(std::string_view text, int missing = 0);

/// The built-in rules know every release of ggml that starts with these numbers.
inline constexpr std::string_view newest_ruled_ggml = "1.0";

/// Both ends are included.
struct VersionRange {
  /// An empty end is open, and a `max` of "0.21" takes in 0.21.3. Throws std::invalid_argument.
  VersionRange(std::string_view min, std::string_view max);

  bool contains(const Version& version) const { return first <= version && version <= last; }

  Version first;
  Version last;
};

}  // namespace test_ops
