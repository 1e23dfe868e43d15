#pragma once

#include <string>
#include <vector>

#include "ops/cases/case.hpp"

namespace test_ops::ggml {

/// The cases that a file gives, and a line for each kind of thing in it that gives none.
struct FoundCases {
  std::vector<Case> cases;
  std::vector<std::string> left_out;
};

}  // namespace test_ops::ggml
