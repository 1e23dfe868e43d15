#pragma once

#include "tools/options/options.hpp"

namespace test_ops {

/// Throws std::invalid_argument if the command would write to a file that it reads, or write to
/// one file twice, under whatever names. It touches no file.
void refuse_file_clashes(const Options& options);

}  // namespace test_ops
