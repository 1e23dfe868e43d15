#pragma once

#include <string>
#include <string_view>

#include "tolerances/rules/rules.hpp"
#include "tolerances/rules/toml_table.hpp"

namespace test_ops {

/// The rules of a TOML file, followed by the built-in ones. Throws std::invalid_argument.
Rules load_rules(std::string_view text = {}, const std::string& file_name = {});

/// The text of tolerances/classic.toml.
std::string_view classic_rules_text();

}  // namespace test_ops
