#pragma once

// Where a build's interface has moved on from the one that our forms know.

#include <string>
#include <vector>

#include "backends/ggml/library/library.hpp"

namespace test_ops::ggml {

/// The functions that set a parameter of a node, such as ggml_rope_set_offset, and that no form
/// calls.
std::vector<std::string> unknown_setters(const Library& library);

/// Tries the default case of each operator.
std::vector<std::string> ops_with_changed_constructors(const Library& library);

}  // namespace test_ops::ggml
