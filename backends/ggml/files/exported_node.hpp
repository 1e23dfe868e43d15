#pragma once

#include <bit>

#include "backends/ggml/nodes/op_params.hpp"
#include "ops/cases/case.hpp"

namespace test_ops::ggml {

/// One line of a graph that llama.cpp exported.
struct ExportedNode {
  int64_t op = 0;
  OpParams parameters{};
  std::vector<Layout> sources;

  float real(size_t index) const { return std::bit_cast<float>(parameters[index]); }
};

/// Whether it shows that its file has the op numbers of another version.
bool is_misnumbered(std::string_view op, const ExportedNode& node);
/// Why no case may stand for the node, though we have its op; otherwise empty.
std::string unknown_part(std::string_view op, const ExportedNode& node);
/// The case that comes nearest to the node, if its op has one. It may not be valid.
std::optional<Case> exported_case(std::string_view op, const ExportedNode& node);
/// Whether it has a hint or a precision that may choose the kernel, and that its case cannot hold.
bool loses_hints(std::string_view op, const ExportedNode& node);

}  // namespace test_ops::ggml
