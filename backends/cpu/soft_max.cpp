#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels.hpp"

namespace test_ops::kernels {

void read_logits(const SoftMaxCall& call, int64_t row, std::span<float> logits) {
  for (int64_t lane = 0; lane < call.lanes; ++lane)
    logits[lane] = call.scale * call.logits[row * call.lanes + lane];
  if (call.mask == nullptr) return;
  const float slope = std::exp2(call.log_slope(call.head_of(row)));
  const int64_t bytes = call.mask_format == Format::f32 ? 4 : 2;
  const uint8_t* mask = call.mask + call.mask_start(row) * bytes;
  for (int64_t lane = 0; lane < call.lanes; ++lane)
    logits[lane] += slope * read_float(call.mask_format, mask + lane * bytes);
}

float sink_of(const SoftMaxCall& call, int64_t row) {
  return call.sinks == nullptr ? -INFINITY : call.sinks[call.head_of(row)];
}

void compute(const SoftMaxCall& call) {
  std::vector<float> terms(call.lanes);
  for (int64_t row = 0; row < call.all_rows(); ++row) {
    read_logits(call, row, terms);
    // A wholly masked row gets a finite maximum, so that every term is zero and none is NaN.
    const float maximum = std::max({std::ranges::max(terms), sink_of(call, row), -3e38F});
    double sum = std::exp(sink_of(call, row) - maximum);
    for (float& term : terms) {
      term = std::exp(term - maximum);
      sum += term;
    }
    const auto factor = static_cast<float>(sum == 0 ? 0 : 1 / sum);
    for (int64_t lane = 0; lane < call.lanes; ++lane)
      call.out[row * call.lanes + lane] = terms[lane] * factor;
  }
}

}  // namespace test_ops::kernels
