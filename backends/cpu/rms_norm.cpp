#include <cmath>

#include "backends/cpu/kernels.hpp"

namespace test_ops::kernels {

float rms_factor(std::span<const float> row, float eps) {
  double squares = 0;
  for (const float value : row) squares += value * value;
  return 1 / std::sqrt(static_cast<float>(squares / static_cast<double>(row.size())) + eps);
}

void scale_rows(const RmsNormCall& call, decltype(rms_factor)* factor_of) {
  for (int64_t row = 0; row < call.grid.count(); ++row) {
    const auto* x = reinterpret_cast<const float*>(call.grid.row(call.values, row));
    auto* out = reinterpret_cast<float*>(call.grid.row(call.out, row));
    const float factor = factor_of({x, x + call.lanes}, call.eps);
    for (int64_t lane = 0; lane < call.lanes; ++lane) out[lane] = x[lane] * factor;
  }
}

void compute(const RmsNormCall& call) {
  scale_rows(call, rms_factor);
}

}  // namespace test_ops::kernels
