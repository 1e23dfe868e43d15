// The fields of a record that say which node of a watched program it is about.
#pragma once

#include "backends/ggml/watch/wire.hpp"
#include "harness/plan/targets/target.hpp"

namespace test_ops::watch {

std::vector<std::string> ops_in(const Window& window);
Json location_fields(const Window& window);
Json location_fields(const Check& check);

/// As the `watch` record counts it: "copy", "order" and so on.
std::string_view check_name(Check::Kind kind);
/// The result record of a check that has failed or is inconclusive, or is of opaque nodes.
Record check_record(const Target& target, uint64_t seed, const Check& check);

}  // namespace test_ops::watch
