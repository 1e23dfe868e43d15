#pragma once

#include <stdexcept>

namespace test_ops {

[[noreturn]] inline void refuse_malformed_record() {
  throw std::invalid_argument("a record lacks a field");
}

}  // namespace test_ops

// Records come from users' files too, so a missing field must be an error and not an abort.
#define JSON_ASSERT(holds) ((holds) ? void() : test_ops::refuse_malformed_record())
#include <nlohmann/json.hpp>

namespace test_ops {

using Json = nlohmann::ordered_json;

/// One line of `--output jsonl`. docs/records.md describes them.
using Record = Json;

}  // namespace test_ops
