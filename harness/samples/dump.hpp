#pragma once

#include <string>

#include "ops/cases/case.hpp"
#include "reference/values.hpp"

namespace test_ops {

/// Writes a sample's inputs and reference as .npy files into a folder of its own under `root`, and
/// returns that folder. It is written before the kernel runs, so a crash loses nothing.
std::string dump_inputs(const std::string& root, const Case& subject, const Sample& sample,
                        uint64_t digest, const Values& expected);

void dump_output(const std::string& folder, const std::string& backend,
                 const std::vector<Tensor>& outputs, const Values& got);

}  // namespace test_ops
