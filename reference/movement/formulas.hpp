#pragma once

#include "reference/formula.hpp"

namespace test_ops {

Formulas movement_formulas();

}  // namespace test_ops
