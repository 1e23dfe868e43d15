#pragma once

#include <string>
#include <string_view>

#include "tolerances/rules/rules.hpp"
#include "tolerances/rules/toml_table.hpp"

namespace test_ops {

/// The rules of a TOML file, followed by the built-in ones. Throws std::invalid_argument.
Rules load_rules(std::string_view text = {}, const std::string& file_name = {});

/// The conditions of a `where` table, on the parameters that any of `subjects` has.
std::vector<Condition> read_conditions(const TomlTable& where, const std::vector<Case>& subjects);

/// The text of tolerances/classic.toml.
std::string_view classic_rules_text();

}  // namespace test_ops
