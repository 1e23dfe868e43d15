#pragma once

#include "ops/tensor/layout.hpp"

namespace test_ops {

/// A tensor: all of a storage, or a part of it under any strides.
struct View {
  size_t storage = 0;
  Layout layout;
  int64_t offset = 0;

  /// Calls `action(offset in the storage, bytes)` for each stretch of its elements without a gap.
  template <typename Action>
  void for_each_stretch(Action action) const {
    if (layout.is_dense()) return action(offset, layout.extent());
    const int64_t block_bytes = layout.type.block_bytes;
    const int64_t blocks = layout.shape[0] / layout.type.block_size;
    const int64_t together = layout.strides[0] == block_bytes ? blocks : 1;
    for (int64_t row = 0; row < layout.rows(); ++row) {
      for (int64_t block = 0; block < blocks; block += together)
        action(offset + layout.row_offset(row) + block * layout.strides[0], together * block_bytes);
    }
  }

  bool operator==(const View&) const = default;
};

/// As ggml_permute: dimension i becomes dimension axes[i]. Four zeros change nothing.
View permuted(const View& view, const Shape& axes);

}  // namespace test_ops
