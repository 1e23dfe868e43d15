#pragma once

#include <string>
#include <string_view>

#include "ops/cases/case.hpp"

namespace test_ops {

/// Parses `OP(key=value,...)` and checks the result. Names of ops, keys and types may be in
/// capitals or not. Throws std::invalid_argument.
Case parse_case(std::string_view text, const Types& types = known_types());

/// The same, but a complaint gives only its cause, and does not quote the text.
Case parse_case_unquoted(std::string_view text, const Types& types);

/// Types and sizes, and any other parameter that is not at its default.
std::string own_case_text(const Case& subject);

/// The same, or the peer's name for it.
std::string case_text(const Case& subject);

/// What test-backend-ops prints between the parentheses, defaults included.
std::string peer_parameters(const Case& subject);

/// Keyed on the parameters that differ from their defaults, so a new parameter changes no old seed.
uint64_t sample_key(uint64_t seed, const Case& subject, Profile profile);

}  // namespace test_ops
