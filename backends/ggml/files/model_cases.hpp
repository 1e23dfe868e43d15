#pragma once

#include "backends/backend.hpp"
#include "backends/ggml/files/model.hpp"

namespace test_ops::ggml {

/// What a model runs, at decode and prefill sizes.
FoundCases model_cases(const Model& model);

}  // namespace test_ops::ggml
