#pragma once

#include "backends/backend.hpp"

namespace test_ops {

/// The libraries that hold a backend's kernels, or else this program.
std::vector<std::string> files_under_test(const BackendInfo& backend);

/// Of the bytes of those files, so that two builds can be told apart; empty if there are none.
std::string build_digest(const BackendInfo& backend);

}  // namespace test_ops
