#pragma once

#include <gmock/gmock.h>

#include "tests/drawn_sample.hpp"

namespace test_ops {

/// Gives the first inputs these values. An empty list leaves its input as it was drawn.
inline void set_inputs(const DrawnSample& drawn, const std::vector<Values>& inputs) {
  for (size_t input = 0; input < inputs.size(); ++input) {
    const Tensor& tensor = drawn.sample.input(input);
    for (int64_t row = 0; !inputs[input].empty() && row < tensor.rows(); ++row)
      write_values(drawn.codecs, tensor, row,
                   std::span(inputs[input]).subspan(row * tensor.shape[0], tensor.shape[0]));
  }
}

inline Values result_of(const std::string& text, const std::vector<Values>& inputs) {
  const DrawnSample drawn(text);
  set_inputs(drawn, inputs);
  return drawn.expected();
}

inline auto is_about(const Values& values) {
  return testing::Pointwise(testing::DoubleNear(1e-6), values);
}

}  // namespace test_ops
