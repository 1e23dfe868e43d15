#pragma once

#include "ops/cases/case.hpp"

namespace test_ops {

/// Whether its tensors have shapes, types and layouts that llama.cpp's models have too. It says
/// nothing of the op's other parameters.
bool is_like_a_model(const Case& subject);

}  // namespace test_ops
