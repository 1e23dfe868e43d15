#include "tolerances/product/single_products.hpp"

#include <algorithm>

namespace test_ops {
namespace {

/// Of one product. The activation is a 7-bit number, which no contract of 8 bits or more changes.
double single_product_error(const MulMat& op, const Contract& contract) {
  // A weight may be put together in f16 before it is rounded to a coarser format.
  const double weight = contract.weights.worst_error() +
                        2 * std::min(contract.weights.unit(), f16_format.unit()) +
                        contract.weight_scales.worst_error();
  const double scales = contract.scale_products ? f16_format.unit() : 0;
  // The remainder of a block's dot product is about one unit, against a code of 127.
  const double truncation = contract.truncated_dots ? 2.0 / 127 : 0;
  // A power of two as the scale of 4-bit floats makes 128 of it.
  const double activation = contract.has_4_bit_activations() ? 1.01 / 127 : 0;
  const double scaled = contract.activations == scaled_e4m3_format ? scaled_e4m3_format.unit() : 0;
  return weight + activation + scaled + scales + truncation +
         2 * contract.accumulator.worst_error() + contract.output.worst_error() +
         static_cast<double>(op.o) * f32_format.unit();
}

}  // namespace

Limits single_product_limits(const MulMat& op, const Sample& sample, const Contract& contract) {
  const Tensor& weights = sample.input(MulMat::weights);
  const Codec& codec = sample.codecs.of(op.type_a);
  const double relative = single_product_error(op, contract);
  std::vector<float> x(op.k);
  std::vector<float> w(op.k);
  std::vector<float> offsets((op.k + group_size - 1) / group_size);
  Values element;
  for (int64_t column = 0; column < op.n * op.batches(); ++column) {
    sample.codecs.read_row(sample.input(MulMat::activations), column, x);
    const int64_t hot = std::ranges::find_if(x, [](float value) { return value != 0; }) - x.begin();
    for (int64_t i = 0; i < op.m; ++i) {
      const int64_t row = op.weight_batch(column / op.n) * op.m + i;
      sample.codecs.read_row(weights, row, w);
      if (codec.has_offsets()) codec.decode_offsets(weights.row(row), offsets);
      // A kernel may multiply the code and the offset apart, each larger than their sum.
      const double terms = std::abs(w[hot]) + 2 * std::abs(offsets[hot / group_size]);
      const double size = static_cast<double>(op.o) * std::abs(x[hot]);
      const double requantization =
          contract.requantized_rows ? std::max(std::ranges::max(w), -std::ranges::min(w)) / 253 : 0;
      // In f32 it may also take a codebook's entry as the difference of two larger numbers.
      element.push_back(size * (terms * (relative + 64 * f32_format.unit()) + requantization) +
                        2 * static_cast<double>(op.o) * contract.underflow(contract.accumulator));
    }
  }
  return worst_case_limits(std::move(element));
}

}  // namespace test_ops
