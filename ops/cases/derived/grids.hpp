#pragma once

#include "ops/cases/suite.hpp"

namespace test_ops {

/// Each line of `text` is a case in which braces hold choices: `{a|b}`, a range `{1..16}` or
/// `{8..128..8}`, or the types `{floats}` and `{quantized}`. It stands for every combination.
std::vector<Case> grid_cases(std::string_view text, const Types& types, const RecipeFilter& wanted);

}  // namespace test_ops
