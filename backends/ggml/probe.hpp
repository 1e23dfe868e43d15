#pragma once

#include "backends/ggml/running/prepared.hpp"

namespace test_ops::ggml {

/// Runs one small product to find out. The CPU backend does so where it was compiled for
/// AVX512-FP16, and reports no feature for it.
bool sums_f16_products_in_f16(const Target& target);

}  // namespace test_ops::ggml
