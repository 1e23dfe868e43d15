#pragma once

#include "tools/options/options.hpp"

namespace test_ops {

/// The settings, with the files that they name read. Throws std::invalid_argument.
RunSettings checked_settings(const Options& options);

}  // namespace test_ops
