#pragma once

#include <string>
#include <vector>

#include "harness/json.hpp"

namespace test_ops {

inline constexpr int record_schema = 1;

/// Reads what `--output jsonl` wrote, and checks that each record has the fields of its type, and
/// that each run ends with a summary that counts its records. Throws std::invalid_argument with the
/// line.
std::vector<Record> read_record_file(const std::string& path);

}  // namespace test_ops
