#pragma once

#include <string>
#include <variant>

#include "cuda/shared_with_cpu/calls.hpp"
#include "ops/cases/case.hpp"

namespace test_ops {

/// A case as our own kernels take it, on the host or on a GPU.
using KernelCall = std::variant<kernels::MulMatCall, kernels::SoftMaxCall, kernels::CountEqualCall,
                                kernels::RmsNormCall, kernels::ArgmaxCall, kernels::FusionCall,
                                kernels::MulMatIdCall, kernels::RopeCall, kernels::AttentionCall>;

KernelCall kernel_call(const Case& subject, const Operands& operands);

std::vector<std::string> ops_with_kernels();
bool has_kernel(const Recipe& op);
/// Whether the case is of an op, and of a form of it, that has one.
bool has_kernel(const Case& subject);
/// Why our kernels cannot run the case; empty if they can.
std::string missing_kernel(const Case& subject);

}  // namespace test_ops
