#pragma once

#include <vector>

#include "backends/launches/launch_log.hpp"

namespace test_ops {

/// As in the source, such as `mul_mat_q<q4_K,32,false>`: without parameters, and with ggml's types
/// by the names that `type_names` has for their numbers. Each is there once.
std::set<std::string> kernel_names(const KernelSymbols& symbols,
                                   const std::vector<std::string>& type_names);

/// The name without its template arguments.
std::string template_of(std::string_view kernel);

/// None if it is no template.
std::vector<std::string> template_arguments(std::string_view kernel);

/// Ever shorter ways to name it and its kin: `f<a,b>`, `f<a,...>`, `f<...>`.
std::vector<std::string> kernel_patterns(const std::string& kernel);

/// The CUDA kernels that a library or a program holds.
KernelSymbols kernels_in_file(const std::string& path);

}  // namespace test_ops
