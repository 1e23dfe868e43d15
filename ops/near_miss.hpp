#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace test_ops {

/// The error for a name that is not among `known`. It suggests the closest one, or lists them.
std::invalid_argument unknown_name(std::string_view what, std::string_view name,
                                   const std::vector<std::string>& known);

/// The position of `name` in `known`, or that error.
size_t index_of_name(std::string_view what, std::string_view name,
                     const std::vector<std::string>& known);

}  // namespace test_ops
