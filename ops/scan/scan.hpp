// What the recurrent layers share: their results, their data and their sizes.
#pragma once

#include "ops/cases/parameters.hpp"

namespace test_ops {

inline constexpr Axes scan_axes = {
    {{"lane", "i0"}, {"head or row", "i1"}, {"token or head", "i2"}, {"sequence", "i3"}}};

struct ScanSize {
  int64_t heads;
  int64_t tokens;
  int64_t sequences;
};

double scan_work(const Graph& graph);

/// Fills an input with the factors by which a state decays, or with their logarithms. Exact ones
/// are 0, 1/2 and 1. Hard ones keep the state for long, and now and then clear it.
void draw_decays(const Sample& sample, uint16_t input, bool logarithms = false);
/// Fills an input with rows of length 1.
void draw_unit_rows(const Sample& sample, uint16_t input);
/// Fills an input with lower triangular matrices whose systems f32 can solve.
void draw_lower_triangles(const Sample& sample, uint16_t input);

/// Beyond the quick suite's: sequences around the lengths of chunks, and many heads or sequences.
std::vector<ScanSize> scan_sizes(const SuiteRequest& request);

}  // namespace test_ops
