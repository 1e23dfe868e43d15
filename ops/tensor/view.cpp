#include "ops/tensor/view.hpp"

#include <algorithm>

#include "ops/require.hpp"

namespace test_ops {

View permuted(const View& view, const Shape& axes) {
  if (axes == Shape{}) return view;
  require(std::ranges::is_permutation(axes, Shape{0, 1, 2, 3}),
          "a permutation must hold 0, 1, 2 and 3, or only zeros");
  require(axes[0] == 0 || !view.layout.type.quantized(),
          "the rows of a block type cannot be permuted into columns");
  View result = view;
  for (size_t i = 0; i < axes.size(); ++i) {
    result.layout.shape[axes[i]] = view.layout.shape[i];
    result.layout.strides[axes[i]] = view.layout.strides[i];
  }
  return result;
}

}  // namespace test_ops
