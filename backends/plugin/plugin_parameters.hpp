// A plugin knows only the ops and parameters that there were in its version of the header.
#pragma once

#include <string>

#include "ops/cases/case.hpp"

namespace test_ops {

/// The fields of `subject` that a plugin of this version is shown.
Fields plugin_fields(Case& subject, uint32_t version);

/// Why a plugin of this version would compute another case than this; empty if it would not.
std::string beyond_plugin(Case subject, uint32_t version);

}  // namespace test_ops
