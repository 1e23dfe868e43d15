#pragma once

#include "backends/ggml/watch/hooks/program_ggml.hpp"

namespace test_ops::watch {

/// Has every graph of this backend watched, whoever starts it. A call that stays within a library,
/// as with clang or -Bsymbolic-functions, passes no symbol that could be interposed.
void hook_backend(ggml::Queue* backend);

}  // namespace test_ops::watch
