#include "reference/reduction/rms_norm.hpp"

#include <cmath>

namespace test_ops {

Values reference(const RmsNorm& op, const Sample& sample, ReferenceMode /*mode*/) {
  const Tensor& input = sample.input(RmsNorm::values);
  Values out;
  out.reserve(input.elements());
  std::vector<float> x(input.shape[0]);
  for (int64_t row = 0; row < input.rows(); ++row) {
    sample.codecs.read_row(input, row, x);
    double squares = 0;
    for (const double value : x) squares += value * value;
    const double root = std::sqrt(squares / static_cast<double>(x.size()) + op.eps);
    for (const double value : x) out.push_back(value / root);
  }
  return out;
}

}  // namespace test_ops
