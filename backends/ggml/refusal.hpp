#pragma once

#include "backends/ggml/library/library.hpp"
#include "ops/cases/case.hpp"

namespace test_ops::ggml {

/// Why this version of ggml cannot express the case; empty if it can. Its constructors abort on
/// what they do not take, before a backend can be asked.
std::string inexpressible(const Library& library, const Case& subject);

}  // namespace test_ops::ggml
