#include "backends/ggml/import/box.hpp"

#include "ops/require.hpp"

namespace test_ops::ggml {

Box box_of(const SeenTensor& view, int64_t elements) {
  Box box;
  const auto stride_of = [&](int64_t axis) {
    const bool matters = view.shape[axis] > 1 || (axis == 0 && view.strides[0] == view.block_bytes);
    return matters ? view.strides[axis] : INT64_MAX;
  };
  std::ranges::stable_sort(box.axes, {}, stride_of);
  require(stride_of(box.axes[0]) == view.block_bytes, "a view of it skips elements");
  int64_t inner = 1;
  for (size_t i = 0; i < box.axes.size(); ++i) {
    box.size[i] = view.shape[box.axes[i]];
    const int64_t next = i + 1 < box.axes.size() ? stride_of(box.axes[i + 1]) : INT64_MAX;
    const int64_t span = next != INT64_MAX ? next / view.block_bytes * view.block_size
                         : elements > 0    ? elements
                                           : inner * box.size[i];
    box.whole[i] = span / inner;
    require(span % inner == 0 && box.whole[i] >= box.size[i], "a view of it has uneven strides");
    inner = span;
  }
  box.start = coordinates(box.whole, view.offset / view.block_bytes * view.block_size);
  return box;
}

}  // namespace test_ops::ggml
