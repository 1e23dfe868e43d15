#pragma once

#include "backends/ggml/import/seen_tensor.hpp"

namespace test_ops::ggml {

/// A tensor as a box within a dense one, whose dimensions are then permuted.
struct Box {
  Shape whole{1, 1, 1, 1};
  Shape size{};
  Shape start{};
  Shape axes{0, 1, 2, 3};
};

/// `elements` is that of the dense one; 0 for as few as will do. Throws std::invalid_argument.
Box box_of(const SeenTensor& view, int64_t elements);

}  // namespace test_ops::ggml
