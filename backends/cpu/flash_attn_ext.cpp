#include <algorithm>
#include <utility>

#include "backends/cpu/kernels.hpp"

namespace test_ops::kernels {
namespace {

/// One head's keys or values as floats, kept while the queries share them.
class WidenedCache {
 public:
  WidenedCache(const Operand& operand, int64_t rows, int64_t length)
      : operand_(operand), length_(length), floats_(rows * length) {}

  const float* at(const uint8_t* first) {
    const bool known = std::exchange(first_, first) == first;
    for (int64_t j = 0; !known && j * length_ < std::ssize(floats_); ++j)
      widen_row(operand_, first + j * operand_.row,
                std::span(floats_).subspan(j * length_, length_));
    return floats_.data();
  }

 private:
  const Operand& operand_;
  int64_t length_;
  std::vector<float> floats_;
  const uint8_t* first_ = nullptr;
};

}  // namespace

void attend(const AttentionCall& call, const AttentionSteps& steps) {
  WidenedCache key_cache(call.keys, call.context, call.key_size);
  WidenedCache value_cache(call.values, call.context, call.value_size);
  for (int64_t row = 0; row < call.grid.count(); ++row) {
    const QueryCoordinates at = steps.locate(call, row);
    const float* keys = key_cache.at(at.keys);
    const float* values = value_cache.at(at.values);
    const std::span out(at.out, call.value_size);
    std::ranges::fill(out, 0);
    RunningSoftMax soft_max = steps.start;
    for (int64_t j = 0; j < call.context; ++j) {
      soft_max.add(
          steps.logit(call, at, j, dot_floats(at.query, keys + j * call.key_size, call.key_size)));
      for (size_t i = 0; i < out.size(); ++i)
        out[i] = out[i] * soft_max.kept + soft_max.weight * values[j * call.value_size + i];
      steps.after_key(out);
    }
    const float factor = steps.finish(soft_max, at.sink);
    for (float& value : out) value *= factor;
  }
}

void compute(const AttentionCall& call) {
  attend(call, {});
}

}  // namespace test_ops::kernels
