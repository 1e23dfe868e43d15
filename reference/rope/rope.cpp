// ROPE and its inverse. Nearly all of their error is that of the angle.
#include "ops/rope/rope.hpp"
#include "reference/families.hpp"

namespace test_ops {
namespace {

/// How one pair of lanes turns.
struct Frequency {
  /// The angle for each unit of position, and its error.
  double value;
  double error;
  int64_t section;
};

std::vector<Frequency> frequencies_of(const Rotation& op, const Evaluation& at) {
  const Rounding allowed = at.rounding == nullptr ? Rounding{} : *at.rounding;
  const double unit = f32_format.unit();
  const double base = at.node.real("freq_base");
  const double scale = at.node.real("fs");
  const double unscaled_share = at.node.real("ef");
  const Operand& given = at.inputs[Rope::frequency_factors];
  const BoundedRow factors =
      given.present() ? given.read_all_exactly() : BoundedRow(op.n_dims / 2, 1);
  // YaRN leaves the fast pairs unscaled, scales the slow ones, and mixes those between.
  const auto period = static_cast<double>(op.period());
  const bool truncates = at.node.flag("truncate");
  const double first = std::max(truncates ? std::floor(op.ramp[0]) : op.ramp[0], 0.0);
  const double last = std::min(truncates ? std::ceil(op.ramp[1]) : op.ramp[1], period - 1);
  const double length = std::max(last - first, 0.001);
  // Ends that are not whole pairs keep the error of their logarithms.
  const double ramp_error =
      truncates ? 0 : (2 * op.ramp_error(first) + op.ramp_error(std::max(last, 0.0))) / length;
  std::vector<Frequency> frequencies;
  for (int64_t pair = 0; pair < op.n_dims / 2; ++pair) {
    const auto [section, rank] = op.section_of(pair);
    const auto power = static_cast<double>(rank);
    const double unscaled = std::pow(base, -2 * power / period) / factors[pair].value;
    const double ramp = (static_cast<double>(pair) - first) / length;
    const double kept = unscaled_share * (1 - std::clamp(ramp, 0.0, 1.0));
    const double value = unscaled * (kept + (1 - kept) * scale);
    // A rounded base is raised to the pair's number, by repeated products or a fast logarithm.
    const double logarithm = 2 * power / period * std::log(base);
    const double relative =
        unit * (allowed.function_ulps * (power + 2) + 6 * logarithm) + 4 * allowed.arguments.unit();
    // YaRN's mix is rounded, and then weighs both frequencies.
    const double mixing = unscaled_share == 0 ? 0 : 4 * unit * std::abs(unscaled) * (1 + scale);
    const double of_ramp =
        unscaled_share * std::abs(unscaled * (1 - scale)) *
        (std::clamp(ramp + ramp_error, 0.0, 1.0) - std::clamp(ramp - ramp_error, 0.0, 1.0));
    frequencies.push_back({value, relative * std::abs(value) + mixing + of_ramp, section});
  }
  return frequencies;
}

struct Turn {
  double cosine;
  double sine;
  /// Relative to the length of the pair.
  double error;
};

/// For lanes that have bounds of their own, or slopes.
void turn_bounds(const Turn& turn, Bounded& a, Bounded& b) {
  const Bounded x = unrounded(a);
  const Bounded y = unrounded(b);
  // These two are the slopes. The error of the values is added later, for the pair as a whole.
  const double slope_error = x.step == 0 ? 0 : std::hypot(turn.cosine, turn.sine) * turn.error;
  const Bounded cosine = widened(turn.cosine, 0, slope_error);
  const Bounded sine = widened(turn.sine, 0, slope_error);
  a = x * cosine - y * sine;
  b = x * sine + y * cosine;
}

void turn_pair(const Evaluation& at, const Turn& turn, double tiny_error, const FloatFormat& format,
               Bounded& a, Bounded& b) {
  if (a.is_point() && b.is_point() && (a.step | b.step) == 0) {
    const double x = a.value;
    a = x * turn.cosine - b.value * turn.sine;
    b = x * turn.sine + b.value * turn.cosine;
  } else {
    turn_bounds(turn, a, b);
  }
  if (at.rounding == nullptr) return;
  const double error = std::sqrt(a.value * a.value + b.value * b.value) * turn.error + tiny_error;
  const auto with_error = [&](Bounded lane) {
    lane.rounding = at.rounding;
    return widened(widened(lane, 0, error), 2 * format.unit(), 2 * at.rounding->underflow(format));
  };
  a = with_error(a);
  b = with_error(b);
}

void turn_rows(const Evaluation& at, double direction) {
  const Rotation op(at.node);
  const Rounding allowed = at.rounding == nullptr ? Rounding{} : *at.rounding;
  const std::vector<Frequency> frequencies = frequencies_of(op, at);
  const BoundedRow positions = at.inputs[Rope::positions].read_all_exactly();
  const float gain = at.node.real("af");
  const double magnitude =
      gain * (at.node.real("ef") == 0 ? 1 : 1 - 0.1 * std::log(double{at.node.real("fs")}));
  // A fast sine is off by a few units of 1, however small its value. The products round too.
  const double arithmetic = (2 * allowed.function_ulps + 8) * allowed.arithmetic.unit();
  const double tiny_error = 4 * allowed.underflow(allowed.arithmetic) * std::max(gain, 1.0F);
  // Some drivers round to f16 toward zero.
  const FloatFormat format = allows_for_storing(at.node) ? f16_format : f32_format;
  std::vector<Pair> lanes(frequencies.size());
  for (int64_t pair = 0; pair < std::ssize(lanes); ++pair) lanes[pair] = op.lanes_of(pair);
  std::vector<Turn> turns(frequencies.size());
  BoundedRow x;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    const Shape point = at.output.coordinates_of(row);
    if (point[1] == 0) {
      std::ranges::transform(frequencies, turns.begin(), [&](const Frequency& frequency) {
        const double position = positions[frequency.section * at.output.shape[2] + point[2]].value;
        const double angle = direction * position * frequency.value;
        return Turn{magnitude * std::cos(angle), magnitude * std::sin(angle),
                    std::abs(position) * frequency.error + arithmetic};
      });
    }
    at.inputs[Rope::values].read(row, x);
    for (int64_t pair = 0; pair < std::ssize(turns); ++pair) {
      const auto [a, b] = lanes[pair];
      turn_pair(at, turns[pair], tiny_error, format, x[a], x[b]);
    }
    at.write(row, x);
  }
}

}  // namespace

Formulas rope_formulas() {
  return {{&ops::rope, [](const Evaluation& at) { turn_rows(at, 1); }},
          {&ops::rope_back, [](const Evaluation& at) { turn_rows(at, -1); }}};
}

}  // namespace test_ops
