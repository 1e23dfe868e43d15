// A case as a Python kernel sees it.
#pragma once

#include "backends/arena.hpp"
#include "harness/json.hpp"
#include "ops/cases/case.hpp"

namespace test_ops::python {

const Codecs& python_codecs();

/// Why no Python kernel is given this case; empty if one is.
std::string beyond_python(const Case& subject);

/// The parameters, and where each tensor lies in one slot of the arena, in NumPy's order.
Json describe_call(Case subject, const Arena& arena);

}  // namespace test_ops::python
