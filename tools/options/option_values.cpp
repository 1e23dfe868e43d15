#include "tools/options/option_values.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/report/reports.hpp"
#include "ops/cases/field.hpp"
#include "ops/require.hpp"

namespace test_ops {

int64_t integer_in(const std::string& text, int64_t min, int64_t max) {
  const int64_t value = parse_integer(text);
  require(value >= min && value <= max, "{} is out of range: it must be from {} to {}", text, min,
          max);
  return value;
}

double nmse_limit(const std::string& text) {
  const double value = parse_real(text);
  require(
      value >= 0 && value < 1,
      "{} is out of range: it must be at least 0, and below 1, which an all-zero output would pass",
      text);
  return value;
}

double duration_seconds(const std::string& text) {
  const size_t unit =
      text.empty() ? std::string_view::npos : std::string_view("smh").find(text.back());
  const double seconds = unit == std::string_view::npos
                             ? parse_real(text)
                             : parse_real(text.substr(0, text.size() - 1)) * std::pow(60, unit);
  require(seconds > 0 && seconds <= 1e7,
          "{} is out of range: it must be above 0 and at most 1e7 seconds", text);
  return seconds;
}

const std::string& last_value(const std::string& name, const std::vector<std::string>& values) {
  static constexpr auto given_once = std::to_array<std::string_view>(
      {"--params", "--suite", "--test-file", "--known", "--baseline", "--rerun", "--sanitize"});
  for (const std::string& earlier : values) {
    if (earlier == values.back()) continue;
    const std::string twice =
        fmt::format("{} is given twice, as '{}' and as '{}'", name, earlier, values.back());
    require(std::ranges::count(given_once, name) == 0, "{}; {}", twice,
            name == "--params" ? "write one regex: A|B for either, ^(?=.*A).*B for both"
                               : "give it once");
    warn(twice + "; the last one counts");
  }
  return values.back();
}

std::string server_addresses(const std::string& text) {
  std::string list;
  for (const std::string_view address : split_list(text)) {
    const size_t colon = address.find(':');
    require(colon != std::string_view::npos && colon > 0 && colon == address.rfind(':'),
            "'{}' is not HOST:PORT", address);
    with_context("the port", [&] { integer_in(std::string(address.substr(colon + 1)), 1, 65535); });
    list += (list.empty() ? "" : ",") + std::string(address);
  }
  require(!list.empty(), "the list is empty");
  return list;
}

}  // namespace test_ops
