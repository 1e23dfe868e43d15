// Rules that make cases for any op, from the variants that its own rules have.
#pragma once

#include "ops/cases/derived/variants.hpp"

namespace test_ops {

using Variants = std::vector<Variant>;

/// The most work of a case that should be quick.
inline constexpr double small_case_work = 6e6;

/// Each set of types with a tail in every dimension, for one token and for several.
std::vector<Case> tail_cases(const Variants& variants);
/// Each variant on the data at the ends of real ranges.
std::vector<Case> range_cases(const Variants& variants);
/// Each set of types with a size past 2^16.
std::vector<Case> long_cases(const Variants& variants, const SuiteRequest& request);
/// Two sizes large, or all of them. On a device they fill it several times over.
std::vector<Case> large_cases(const Variants& variants, const SuiteRequest& request);

/// Each operand in each layout that its op takes, under the allocator, and after a writer.
std::vector<Case> layout_cases(const Variants& variants, const SuiteRequest& request);
/// For a device's grid: two outer sizes whose product passes 2^16, in a view too. The ops that move
/// data also get a size that passes it when it is counted in tiles.
std::vector<Case> launch_limit_cases(const Variants& variants);
/// Each op beside another thread that runs it too.
std::vector<Case> contended_cases(const Variants& variants);
/// Each operand past 2^31 elements: by its strides, and on a device by its size too.
std::vector<Case> wide_offset_cases(const Variants& variants, const SuiteRequest& request);

/// The small ones of an op's cases, in each 16-bit type that it has kernels for and that they lack.
std::vector<Case> retyped_cases(std::vector<Case> cases);

}  // namespace test_ops
