// The input data of the elementwise ops. Stored seeds depend on every draw here, and on their
// order.
#include <algorithm>
#include <cmath>

#include "ops/data/row_draws.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {

ArgumentDraws::ArgumentDraws(const Sample& sample, uint16_t input, Arguments arguments,
                             float spread)
    : profile_(sample.draw.profile),
      stream_(sample.stream(input)),
      arguments_(std::move(arguments)),
      spread_(spread),
      f16_(sample.input(input).type.name == "f16"),
      epsilon_(f16_                                      ? 0x1p-10F
               : sample.input(input).type.name == "bf16" ? 0x1p-7F
                                                         : 0x1p-23F),
      f16_bits_(stream_.word()),
      f16_step_(stream_.word() | 1) {
  arguments_.edges.insert(arguments_.edges.end(), {0.0F, -0.0F, 1, -1});
}

/// An odd step visits all 65,536 patterns of bits before it repeats one.
float ArgumentDraws::next_f16_value() {
  for (;;) {
    const float value = from_f16(static_cast<uint16_t>(f16_bits_ += f16_step_));
    if (std::isfinite(value)) return value;
  }
}

float ArgumentDraws::of_any_size(int least_exponent, int most_exponent) {
  const float significand = stream_.uniform();
  return (significand + std::copysign(1.0F, significand)) *
         power_of_two(stream_.between(least_exponent, most_exponent));
}

float ArgumentDraws::hard_value() {
  if (stream_.one_in(2)) return stream_.one_in(2) ? of_any_size(-20, 13) : of_any_size(-3, 6);
  const float edge = stream_.pick(arguments_.edges);
  const auto steps = static_cast<float>(stream_.between(-2, 2));
  const float value = edge * (1 + steps * epsilon_ / 2);
  return f16_ && std::isfinite(value) ? std::clamp(value, -65504.0F, 65504.0F) : value;
}

void ArgumentDraws::fill(std::span<float> row) {
  for (float& value : row) {
    if (profile_ == Profile::exact) {
      value = next_f16_value();
    } else if (profile_ == Profile::hard) {
      value = hard_value();
    } else if (profile_ == Profile::extreme) {
      value = f16_ ? of_any_size(-24, 14) : of_any_size(-126, 126);
    } else {
      value = spread_ * stream_.uniform();
    }
  }
  if (profile_ == Profile::overflow && !f16_)
    row[edge_biased_lane(stream_, std::ssize(row))] = stream_.sign() * overflow_size;
  if (!arguments_.positive) return;
  for (float& value : row) value = std::abs(value);
}

void draw_arguments(const Sample& sample, uint16_t input, const Arguments& arguments,
                    float spread) {
  ArgumentDraws draws(sample, input, arguments, spread);
  const Tensor& tensor = sample.input(input);
  std::vector<float> row(tensor.shape[0]);
  for (int64_t i = 0; i < tensor.rows(); ++i) {
    draws.fill(row);
    sample.codecs.write_row(tensor, i, row);
  }
}

}  // namespace test_ops
