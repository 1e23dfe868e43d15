// The input data of SOFT_MAX. Stored seeds depend on every draw here, and on their order.

#include <algorithm>
#include <cmath>

#include "ops/data/row_draws.hpp"
#include "ops/reduction/soft_max.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

void round_to_quarters(std::span<float> values) {
  for (float& value : values) value = nearest_integer(8 * value) / 4;
}

/// A few lanes carry the row, so that a sum which drops one shows however long the row is.
void make_logits_exact(Stream& stream, float unit, std::span<float> row) {
  round_to_quarters(row);
  row.back() += 8 * unit;
  for (int i = 0; i < 3; ++i) row[edge_biased_lane(stream, std::ssize(row))] += 8 * unit;
}

/// exp overflows beyond 89 and vanishes below -104, so each style breaks a wrong maximum.
void make_logits_hard(Stream& stream, int64_t style, float unit, std::span<float> row) {
  const auto spread = [&](float width, float shift) { rescale(row, unit * width, unit * shift); };
  switch (style) {
    case 0:  // Padding lanes that join the maximum as zeros.
      spread(4, -300);
      break;
    case 1:  // A maximum that misses a lane.
      spread(1, 0);
      row[edge_biased_lane(stream, std::ssize(row))] = 200 * unit;
      break;
    case 2:  // No maximum at all, or one from another row.
      spread(4, 300);
      break;
    case 3:  // An exp that is only good near zero.
      spread(60, 0);
      break;
    default:  // Partial sums that are not rescaled when the maximum grows.
      for (size_t i = 0; i < row.size(); ++i) {
        row[i] = unit * (row[i] + 20 * static_cast<float>(i) / static_cast<float>(row.size()));
      }
  }
}

void generate_logits(const SoftMax& op, const Sample& sample) {
  Stream stream = sample.stream(SoftMax::logits);
  // The size of a logit that is about 1 after scaling.
  const float unit =
      std::abs(op.scale) < 1e-6F ? 1 : std::copysign(power_of_two(-std::ilogb(op.scale)), op.scale);
  constexpr int64_t styles = 5;
  const int64_t first_style = stream.below(styles);
  sample.fill_rows(SoftMax::logits, stream, [&](int64_t row, std::span<float> values) {
    if (sample.draw.profile == Profile::exact) make_logits_exact(stream, unit, values);
    if (sample.draw.profile == Profile::hard) {
      make_logits_hard(stream, (first_style + row) % styles, unit, values);
    }
    if (sample.draw.profile == Profile::extreme) {
      for (float& value : values) value += 1e5F * unit;
    }
    keep_finite(op.type, values);
  });
}

void generate_mask(const Sample& sample) {
  Stream stream = sample.stream(SoftMax::mask_values);
  sample.fill_rows(SoftMax::mask_values, stream, [&](int64_t row, std::span<float> values) {
    if (sample.draw.profile == Profile::exact) round_to_quarters(values);
    if (sample.draw.profile == Profile::hard) mask_lanes(stream, values);
    if (sample.draw.profile == Profile::extreme && row % 2 == 1) std::ranges::fill(values, masked);
  });
}

void generate_sinks(const SoftMax& op, const Sample& sample) {
  Stream stream = sample.stream(SoftMax::sink_values);
  std::vector<float> values(op.heads());
  stream.fill_uniform(values);
  for (float& value : values) {
    // Near the lanes that carry the row, or far enough above them to overflow exp.
    if (sample.draw.profile == Profile::exact) value = 8 + nearest_integer(4 * value);
    if (sample.draw.profile == Profile::hard)
      value += stream.pick(std::array{0.F, 0.F, 20.F, 150.F});
  }
  sample.codecs.write_row(sample.input(SoftMax::sink_values), 0, values);
}

}  // namespace

void SoftMax::generate(const Sample& sample) const {
  generate_logits(*this, sample);
  if (mask) generate_mask(sample);
  if (sinks) generate_sinks(*this, sample);
}

}  // namespace test_ops
