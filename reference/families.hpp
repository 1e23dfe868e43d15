#pragma once

#include "reference/formula.hpp"

// The formulas of each group of ops, which lie in the folder of their family.
namespace test_ops {

Formulas elementwise_formulas();
Formulas movement_formulas();
Formulas rearranging_formulas();
Formulas patch_formulas();
Formulas norm_formulas();
Formulas sum_formulas();
Formulas soft_max_formulas();
Formulas rope_formulas();
Formulas ranking_formulas();
Formulas product_formulas();
Formulas attention_formulas();
Formulas indexer_formulas();
Formulas convolution_formulas();
Formulas mixing_formulas();
Formulas window_formulas();
Formulas resampling_formulas();
Formulas scan_formulas();
Formulas triangular_formulas();
Formulas training_formulas();

}  // namespace test_ops
