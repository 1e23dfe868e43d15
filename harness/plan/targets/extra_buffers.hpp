#pragma once

#include "harness/plan/targets/target.hpp"

// A device is also tested with its weights in each of its extra buffer types, as llama.cpp uses it.
namespace test_ops {

/// None for a target whose options already say how it is to run.
std::vector<BackendSpec> extra_buffer_specs(const Target& target);

/// Those of them that take the weights of some of the cases, each with just these cases.
std::vector<Target> start_extra_buffers(const Target& target, const std::vector<Case>& cases);

}  // namespace test_ops
