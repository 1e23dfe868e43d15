// The error model of RMS_NORM: a worst-case bound. Every term of the sum has one sign, so its
// errors are relative.
#include "tolerances/reduction/rms_norm.hpp"

namespace test_ops {

Limits error_limits(const RmsNorm& op, const Sample& sample, const Values& expected,
                    const Contract& contract) {
  const Tensor& input = sample.input(RmsNorm::values);
  const int64_t length = input.shape[0];
  // The root halves the sum's error. Then come a fast reciprocal root and a product.
  const double relative = contract.positive_sum_error(length) / 2 +
                          8 * contract.activations.unit() + contract.output.unit();
  Values element(expected.size());
  std::vector<float> x(length);
  for (int64_t row = 0; row < input.rows(); ++row) {
    // Below a narrow format's normal range an input's error is absolute, and the root shares it.
    double absolute = 0;
    if (contract.activations != f32_format) {
      sample.codecs.read_row(input, row, x);
      double squares = 0;
      for (const double value : x) squares += square(value);
      const double root = std::sqrt(squares / static_cast<double>(length) + op.eps);
      const double underflow = contract.underflow(contract.activations);
      absolute = underflow / std::max(root - underflow, root / 1024);
    }
    for (int64_t i = row * length; i < (row + 1) * length; ++i) {
      element[i] = (relative + absolute) * std::abs(expected[i]) + absolute +
                   contract.underflow(contract.output);
    }
  }
  return worst_case_limits(std::move(element));
}

}  // namespace test_ops
