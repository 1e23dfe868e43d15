#pragma once

#include <nlohmann/json.hpp>

namespace test_ops {

using Json = nlohmann::ordered_json;

/// One line of `--output jsonl`. docs/records.md describes them.
using Record = Json;

}  // namespace test_ops
