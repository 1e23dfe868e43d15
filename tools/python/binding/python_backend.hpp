#pragma once

#include "backends/backend.hpp"

namespace test_ops::python {

/// A function of test_ops/worker.py. It takes a request in JSON and perhaps a block of memory, and
/// its answer in JSON lasts until the next call.
using Interpreter = const char* (*)(const char* request, std::byte* block);

std::unique_ptr<Backend> open_python(const BackendSpec& spec, Interpreter interpreter);

}  // namespace test_ops::python
