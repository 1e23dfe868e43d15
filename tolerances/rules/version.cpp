#include "tolerances/rules/version.hpp"

#include <climits>
#include <cstdio>
#include <string>

#include "ops/require.hpp"

namespace test_ops {

Version parse_version(std::string_view text, int missing) {
  Version version{missing, missing, missing};
  std::sscanf(std::string(text).c_str(), "%9d.%9d.%9d", version.data(), &version[1], &version[2]);
  return version;
}

VersionRange::VersionRange(std::string_view min, std::string_view max)
    : first(parse_version(min)), last(parse_version(max, INT_MAX)) {
  for (const std::string_view end : {min, max}) {
    require(end.find_first_not_of("0123456789.") == std::string_view::npos && !end.starts_with('.'),
            "'{}' is not a version, such as \"0.21\" or \"1.0.2\"", end);
  }
  require(first <= last, "min is a later version than max");
}

}  // namespace test_ops
