#pragma once

#include <string>

#include "ops/cases/case.hpp"

// A plugin knows only the parameters that each op had in its version of the header.
namespace test_ops {

/// The fields of `subject` that a plugin is shown.
Fields plugin_fields(Case& subject);

/// A newer parameter that the case moves from its default, so that a plugin would compute another
/// case; empty if there is none.
std::string parameter_unknown_to_plugins(Case subject);

}  // namespace test_ops
