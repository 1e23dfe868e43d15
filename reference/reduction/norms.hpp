#pragma once

#include "reference/formula.hpp"

namespace test_ops {

Formulas norm_formulas();

}  // namespace test_ops
