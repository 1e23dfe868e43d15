// Stored seeds depend on every draw here, and on their order.
#include "ops/data/terms.hpp"

#include <cmath>
#include <numeric>

#include "ops/data/row_draws.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

enum class RowStyle { tiny, large, negative, positive, impulse, count };

void make_terms_hard(Stream& stream, RowStyle style, std::span<float> row) {
  if (style == RowStyle::tiny) rescale(row, 0x1p-10F);
  if (style == RowStyle::large) rescale(row, 32);
  if (style == RowStyle::negative) rescale(row, 1, -8);
  if (style == RowStyle::positive) rescale(row, 1, 8);
  if (style == RowStyle::impulse)
    row[edge_biased_lane(stream, std::ssize(row))] = 100 * stream.sign();
}

}  // namespace

void draw_terms(const Sample& sample, uint16_t input, float mean) {
  const Profile profile = sample.draw.profile;
  const bool f16 = sample.input(input).type.name == "f16";
  Stream stream = sample.stream(input);
  RowStyle style{};
  sample.fill_rows(input, stream, [&](int64_t row, std::span<float> values) {
    rescale(values, 1, mean);
    if (profile == Profile::exact) {
      for (float& value : values)
        value = std::copysign(1 + nearest_integer(4 * std::abs(value)), value);
    }
    if (profile == Profile::hard) {
      if (row == 0 || stream.one_in(2))
        style = static_cast<RowStyle>(stream.below(static_cast<int64_t>(RowStyle::count)));
      make_terms_hard(stream, style, values);
    }
    if (profile == Profile::extreme && !f16) rescale(values, row % 2 == 0 ? 0x1p24F : 0x1p-24F);
    if (profile == Profile::overflow && !f16)
      values[edge_biased_lane(stream, std::ssize(values))] = overflow_size;
  });
}

void draw_all_terms(const Sample& sample) {
  for (size_t input = 0; input < sample.operands.inputs.size(); ++input)
    draw_terms(sample, static_cast<uint16_t>(input));
}

void draw_between(const Sample& sample, uint16_t input, float low, float high) {
  Stream stream = sample.stream(input);
  sample.fill_rows(input, stream, [&](int64_t /*row*/, std::span<float> values) {
    rescale(values, (high - low) / 2, (high + low) / 2);
  });
}

void draw_among(const Sample& sample, uint16_t input, const std::vector<float>& values) {
  Stream stream = sample.stream(input);
  sample.fill_rows(input, stream, [&](int64_t /*row*/, std::span<float> row) {
    for (float& value : row) value = stream.pick(values);
  });
}

void draw_probabilities(const Sample& sample, uint16_t input) {
  Stream stream = sample.stream(input);
  sample.fill_rows(input, stream, [&](int64_t /*row*/, std::span<float> values) {
    rescale(values, 0.5F, 0.5625F);
    if (sample.draw.profile != Profile::uniform) {
      // Two lanes carry the row, so that a sum which drops one shows however long the row is.
      if (stream.one_in(2)) rescale(values, 0);
      for (const int64_t lane :
           {edge_biased_lane(stream, std::ssize(values)), std::ssize(values) - 1})
        values[lane] += static_cast<float>(values.size());
    }
    const double total = std::accumulate(values.begin(), values.end(), 0.0);
    for (float& value : values) value = static_cast<float>(value / total);
  });
}

}  // namespace test_ops
