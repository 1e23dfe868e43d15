#include "reference/selection/argmax.hpp"

#include <algorithm>

namespace test_ops {

Values reference(const Argmax& op, const Sample& sample, ReferenceMode /*mode*/) {
  Values positions;
  std::vector<float> x(op.ne[0]);
  for (int64_t row = 0; row < op.ne[1]; ++row) {
    sample.codecs.read_row(sample.input(Argmax::values), row, x);
    positions.push_back(static_cast<double>(std::ranges::max_element(x) - x.begin()));
  }
  return positions;
}

void settle_ties(const Argmax& op, const Sample& sample, const Values& got, Values& expected) {
  for (int64_t row = 0; row < op.ne[1]; ++row) {
    const auto value_at = [&](double lane) {
      return load<float>(sample.input(Argmax::values).row(row) + 4 * static_cast<int64_t>(lane));
    };
    const bool in_row = got[row] >= 0 && got[row] < static_cast<double>(op.ne[0]);
    if (in_row && value_at(got[row]) == value_at(expected[row])) expected[row] = got[row];
  }
}

}  // namespace test_ops
