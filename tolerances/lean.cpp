#include "tolerances/lean.hpp"

#include "tolerances/models.hpp"

namespace test_ops {
namespace {

/// Takes the contract's roundings to 16 bits out, and returns their largest unit.
double remove_narrow_roundings(Contract& contract) {
  double unit = 0;
  for (FloatFormat* format : {&contract.activations, &contract.weights, &contract.output}) {
    if (*format == f16_format || *format == bf16_format)
      unit = std::max(unit, std::exchange(*format, f32_format).unit());
  }
  return unit;
}

/// Whether nearly all clusters lie beyond what is allowed, on the side of `sign`. Terms that are as
/// likely to be negative add up to z times their norm with a chance of exp(-z^2 / 2) at most,
/// whatever their sizes.
bool leans(std::span<const double> got, std::span<const double> expected, double sign,
           size_t cluster, const auto& allowed) {
  double sum = 0;
  double squares = 0;
  for (size_t first = 0; first < got.size(); first += cluster) {
    double term = 0;
    double energy = 0;
    for (size_t i = first; i < first + cluster; ++i) {
      term += sign * (got[i] - expected[i]) * expected[i] - allowed(i) * std::abs(expected[i]);
      energy += square(expected[i]);
    }
    // Each row has the same say. A single output near zero has mostly noise to tell.
    if (cluster > 1 && energy > 0) term /= energy;
    sum += term;
    squares += square(term);
  }
  return sum > element_sigmas(1) * std::sqrt(squares);
}

}  // namespace

std::optional<double> common_factor(const Case& subject, const Sample& sample, const Values& got,
                                    const Values& expected, const Contract& contract) {
  const Family family = subject.op().family;
  Contract rest = contract;
  const double unit = remove_narrow_roundings(rest);
  const double share =
      unit * subject.op().shared_roundings(subject.parameters(), sample.draw.profile);
  // In f16, attention's light weights underflow, and all in one direction.
  if (!std::isfinite(share) || unit == 0 || subject.gradient ||
      (family == Family::attention && unit < bf16_format.unit()))
    return std::nullopt;
  // Elsewhere one rounded query is in each output of a row.
  const size_t cluster = family == Family::product ? 1 : sample.operands.output().shape[0];
  const auto outputs = std::span(got).first(sample.operands.output().elements());
  const auto truth = std::span(expected).first(outputs.size());
  const double energy = sum_in_lanes(truth.size(), [&](size_t i) { return square(truth[i]); });
  const double lean =
      sum_in_lanes(truth.size(), [&](size_t i) { return (outputs[i] - truth[i]) * truth[i]; });
  const auto shared = [&](size_t i) { return share * std::abs(truth[i]); };
  const double sign = std::copysign(1, lean);
  // The limits of all else that may round cost as much as the verdict, so they come last.
  if (!(std::abs(lean) > share * energy) || !leans(outputs, truth, sign, cluster, shared))
    return std::nullopt;
  const Values limits = contract_limits(subject, sample, expected, rest).element;
  const auto allowed = [&](size_t i) { return limits[i] < 0 ? INFINITY : limits[i] + shared(i); };
  if (!leans(outputs, truth, sign, cluster, allowed)) return std::nullopt;
  return 1 + lean / energy;
}

}  // namespace test_ops
