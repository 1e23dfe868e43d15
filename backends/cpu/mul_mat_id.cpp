#include "backends/cpu/kernels.hpp"

namespace test_ops::kernels {

void compute(const MulMatIdCall& call) {
  std::vector<std::vector<int64_t>> columns_of(call.experts);
  for (int64_t column = 0; column < call.columns(); ++column)
    columns_of[call.expert_of(column)].push_back(column);
  std::vector<float> w(call.k);
  std::vector<float> x;
  for (int64_t expert = 0; expert < call.experts; ++expert) {
    const std::vector<int64_t>& columns = columns_of[expert];
    x.resize(columns.size() * call.k);
    for (size_t j = 0; j < columns.size(); ++j) {
      widen_row(call.activations, call.activations_of(columns[j]),
                std::span(x).subspan(j * call.k, call.k));
    }
    for (int64_t i = 0; i < call.m && !columns.empty(); ++i) {
      widen_row(call.weights, call.weights.at(i, expert, 0), w);
      for (size_t j = 0; j < columns.size(); ++j)
        call.out[columns[j] * call.m + i] = dot_floats(w.data(), &x[j * call.k], call.k);
    }
  }
}

}  // namespace test_ops::kernels
