#pragma once

#include "reference/formula.hpp"

namespace test_ops {

Formulas elementwise_formulas();

}  // namespace test_ops
