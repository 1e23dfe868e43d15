#pragma once

#include "backends/backend.hpp"

namespace test_ops::ggml {

/// Reads what llama.cpp's graph exporter writes: a line of numbers for each node. Ops and types
/// are numbered as in the ggml that wrote it, which `ggml_dir` must hold. Throws
/// std::invalid_argument.
FoundCases read_graph_file(const std::string& ggml_dir, const std::string& path);

}  // namespace test_ops::ggml
