#pragma once

#include "harness/workers/runner.hpp"

namespace test_ops {

/// The runner of --no-isolate, for debuggers. A backend that crashes or exits ends the process.
std::unique_ptr<Runner> start_in_process(const BackendSpec& spec, const RunSettings& settings);

}  // namespace test_ops
