#pragma once

#include "backends/ggml/library/library.hpp"

namespace test_ops::ggml {

/// The ops of a library that have kernels, with each unary op and GLU under its own name.
std::vector<std::string> computing_op_names(const Library& library);

}  // namespace test_ops::ggml
