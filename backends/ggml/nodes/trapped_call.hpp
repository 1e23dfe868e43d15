#pragma once

#include <functional>

namespace test_ops::ggml {

/// Returns false if `call` aborts or touches memory that is not there. No destructor runs then, so
/// it is only for ggml's constructors, which own nothing but their context.
bool returns_from(const std::function<void()>& call);

}  // namespace test_ops::ggml
