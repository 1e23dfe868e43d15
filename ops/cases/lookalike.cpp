#include "ops/cases/lookalike.hpp"

#include <algorithm>
#include <cmath>

namespace test_ops {
namespace {

/// Few and small, so that even a long sum is a whole number that 16 bits hold.
void draw_whole_multiples(const Lookalike& given, Stream& stream, std::span<float> values) {
  const float unit = std::ldexp(1.0F, std::ilogb(given.size));
  const bool has_one_sign = given.lowest > 0 || given.highest < 0;
  for (float& value : values)
    value = unit * static_cast<float>(has_one_sign ? stream.between(1, 2) : stream.between(-1, 1));
}

void roughen_row(const Lookalike& given, Stream& stream, std::span<float> row) {
  enum Kind { plain, outliers, shifted, tiny, large, last_lane, zeros };
  const auto scale = [&](float factor) {
    for (float& value : row) value *= factor;
  };
  switch (stream.between(plain, given.allows_ties ? zeros : last_lane)) {
    case outliers:
      for (size_t i = 0; i <= row.size() / 64; ++i) row[stream.below(std::ssize(row))] *= 16;
      break;
    case shifted:
      for (const float shift = 3 * given.size * stream.sign(); float& value : row) value += shift;
      break;
    case tiny:
      scale(0x1p-9F);
      break;
    case large:
      scale(8);
      break;
    case last_lane:
      row.back() = given.size * (12 + 4 * stream.uniform()) * stream.sign();
      break;
    case zeros:
      scale(given.lowest > 0 || given.highest < 0 ? 1 : 0);
      break;
    default:
      break;
  }
}

void keep_range(const Lookalike& given, std::span<float> values) {
  const bool is_fraction = given.lowest >= 0 && given.highest <= 1;
  const float most = is_fraction ? given.highest : given.largest;
  for (float& value : values) {
    // Folded, and not clipped, since that would make ties.
    if (std::abs(value) > most) value = std::fmod(value, most);
    if (given.lowest >= 0) value = std::max(std::abs(value), given.lowest);
    if (given.highest <= 0) value = std::min(-std::abs(value), given.highest);
  }
}

}  // namespace

void draw_lookalike(const Lookalike& given, Profile profile, Stream& stream,
                    std::span<float> values) {
  if (profile == Profile::exact) {
    draw_whole_multiples(given, stream, values);
    for (float& value : values) {
      if (given.lowest >= 0) value = std::abs(value);
      if (given.highest <= 0) value = -std::abs(value);
      if (given.lowest >= 0 && given.highest <= 1) value = std::min(value, 1.0F);
    }
    return;
  }
  stream.fill_uniform(values);
  constexpr float root_of_3 = 1.7320508F;
  for (float& value : values) value *= root_of_3 * given.size;
  for (size_t first = 0; profile == Profile::hard && first < values.size(); first += given.length)
    roughen_row(given, stream, values.subspan(first, given.length));
  keep_range(given, values);
}

}  // namespace test_ops
