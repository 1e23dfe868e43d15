#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The values of options, checked. Complaints are std::invalid_argument.
namespace test_ops {

int64_t integer_in(const std::string& text, int64_t min, int64_t max);

double nmse_limit(const std::string& text);

/// Seconds, or a number with s, m or h after it.
double duration_seconds(const std::string& text);

/// The last value stands, so that a replay line can be amended at its end. But a second filter or
/// file to check against is meant as well as the first, and dropping one could hide a failure.
const std::string& last_value(const std::string& name, const std::vector<std::string>& values);

/// A list of HOST:PORT, without blanks.
std::string server_addresses(const std::string& text);

}  // namespace test_ops
