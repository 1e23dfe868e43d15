#pragma once

#include <functional>
#include <string>

#include "harness/json.hpp"

namespace test_ops {

inline constexpr int record_schema = 1;

/// Hands over what `--output jsonl` wrote, a record at a time. Checks that each has the fields of
/// its type, and that each run ends with a summary that counts its records, so nothing may be
/// concluded before it returns. Throws std::invalid_argument with the line.
void read_records(const std::string& path, const std::function<void(Record&)>& take);

}  // namespace test_ops
