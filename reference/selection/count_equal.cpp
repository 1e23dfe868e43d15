#include "reference/selection/count_equal.hpp"

#include <algorithm>

namespace test_ops {

Values reference(const CountEqual& op, const Sample& sample, ReferenceMode /*mode*/) {
  const Tensor& left = sample.input(CountEqual::left);
  const Tensor& right = sample.input(CountEqual::right);
  int64_t count = 0;
  if (op.compares_argmax()) {
    std::vector<float> values(op.ne[0]);
    const auto peak = [&](const Tensor& tensor, int64_t row) {
      sample.codecs.read_row(tensor, row, values);
      return std::ranges::max_element(values) - values.begin();
    };
    for (int64_t row = 0; row < op.ne[1]; ++row) count += peak(left, row) == peak(right, row);
  } else {
    for (int64_t i = 0, size = left.elements(); i < size; ++i) {
      count += load<int32_t>(left.data + 4 * i) == load<int32_t>(right.data + 4 * i);
    }
  }
  return {static_cast<double>(count)};
}

}  // namespace test_ops
