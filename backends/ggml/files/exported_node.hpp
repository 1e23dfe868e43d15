#pragma once

#include <bit>

#include "ops/cases/case.hpp"

namespace test_ops::ggml {

/// One line of a graph that llama.cpp exported.
struct ExportedNode {
  int64_t op = 0;
  std::array<int32_t, 16> parameters{};
  std::vector<Layout> sources;

  float real(size_t index) const { return std::bit_cast<float>(parameters[index]); }
};

/// The case that comes nearest to the node, if its op has one. It may not be valid.
std::optional<Case> exported_case(std::string_view op, const ExportedNode& node);
/// The positions of the parameters that a case takes from a node, or that change nothing.
std::vector<size_t> kept_parameters(std::string_view op);

}  // namespace test_ops::ggml
