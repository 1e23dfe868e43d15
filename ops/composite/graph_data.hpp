#pragma once

#include "ops/composite/lowering.hpp"

namespace test_ops {

/// Values stay moderate in every profile, since the errors and the sizes of a graph's nodes add up.
void draw_graph_inputs(const std::vector<InputUse>& uses, const Sample& sample);

}  // namespace test_ops
