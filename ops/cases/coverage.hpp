#pragma once

#include <string>
#include <vector>

namespace test_ops {

/// Whether some case makes ggml run the op that it gives this name.
bool is_covered(const std::string& ggml_op);

/// A Markdown table of each op, with its family and its cases in the default suite.
std::string coverage_table();

}  // namespace test_ops
