#pragma once

#include "ops/composite/script.hpp"
#include "tools/watch/preload/wire.hpp"

namespace test_ops::watch {

/// The statement's name for a tensor of a window.
std::string name_at(const Window& window, int index);

/// With ggml's numbered parameters under our names. Throws std::invalid_argument for a node that a
/// graph cannot hold.
Statement node_statement(const Window& window, int index);

}  // namespace test_ops::watch
