#include "tolerances/movement/quantizing.hpp"

#include <numeric>

#include "reference/values.hpp"

namespace test_ops {
namespace {

/// How much more squared error than ours an encoder may have on average. One that truncates has
/// four times as much. The allowances in this file are chosen, not derived.
constexpr double energy_allowance = 1.5;

/// The same for one long block. A ternary one that is lost has four times as much.
constexpr double block_energy_allowance = 2.5;

/// The encoders of these search for the least squared error, and clip a few values for it.
bool has_long_blocks(const Type& type) {
  return type.block_size >= 256;
}

double squared_distance(std::span<const double> a, std::span<const double> b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                               [](double x, double y) { return square(x - y); });
}

/// Whatever scales an encoder chooses, it gives each value the nearest level. So this lowers each
/// limit to about the distance to the nearest that the kernel's own group of values has.
void limit_to_nearest_levels(std::span<const double> values, std::span<const double> decoded,
                             std::span<double> limits) {
  for (size_t start = 0; start < values.size(); start += group_size) {
    const auto levels = decoded.subspan(start, group_size);
    const auto size = [](double value) { return std::abs(value); };
    // The codes may be chosen before the scales are rounded.
    const double slack = std::abs(std::ranges::max(levels, {}, size)) / 16;
    for (size_t i = start; i < start + group_size; ++i) {
      for (const double level : levels)
        limits[i] = std::min(limits[i], std::abs(level - values[i]) + slack);
    }
  }
}

}  // namespace

std::vector<float> QuantizingLimits::round_trip(const Type& type,
                                                std::span<const float> values) const {
  std::vector<std::byte> blocks(type.bytes(std::ssize(values)));
  std::vector<float> decoded(values.size());
  quantize(codecs_, type, {values.begin(), values.end()}, blocks.data());
  codecs_.of(type).decode(blocks.data(), decoded);
  return decoded;
}

const QuantizingLimits::Coarseness& QuantizingLimits::coarseness(const Type& type) {
  const auto [entry, is_new] = measured_.try_emplace(type.name);
  Coarseness& result = entry->second;
  if (!is_new) return result;
  std::vector<float> probe(whole_blocks(type, 4096));
  Stream(0, 0, 0).fill_uniform(probe);
  const std::vector<float> decoded = round_trip(type, probe);
  double energy = 0;
  for (size_t i = 0; i < probe.size(); ++i) {
    energy += square(decoded[i] - probe[i]);
    result.worst = std::max<double>(result.worst, std::abs(decoded[i] - probe[i]));
  }
  result.typical = std::sqrt(energy / static_cast<double>(probe.size()));
  return result;
}

void QuantizingLimits::add_row(const Type& type, std::span<const double> values,
                               std::span<const double> decoded, std::span<double> limits) {
  const Coarseness& usual = coarseness(type);
  const std::vector<float> ours =
      round_trip(type, std::vector<float>(values.begin(), values.end()));
  const auto count = static_cast<size_t>(type.block_size);
  for (size_t start = 0; start < values.size(); start += count) {
    double largest = 0;
    double worst = 0;
    double energy = 0;
    for (size_t i = start; i < start + count; ++i) {
      largest = std::max(largest, std::abs(values[i]));
      worst = std::max(worst, std::abs(ours[i] - values[i]));
      energy += square(ours[i] - values[i]);
    }
    // Our encoder may be lucky on a block, so another gets at least the usual errors.
    const auto size = static_cast<double>(count);
    energy = std::max(energy, size * square(usual.typical * largest));
    energy_.add_cluster(energy_allowance * energy, 1 / size);
    double limit = (has_long_blocks(type) ? 3 : 1.5) * std::max(worst, usual.worst * largest);
    // Room to clip a few values is no room to lose them all.
    const double most_energy = block_energy_allowance * energy;
    if (has_long_blocks(type) && !decoded.empty() &&
        squared_distance(decoded.subspan(start, count), values.subspan(start, count)) > most_energy)
      limit = std::sqrt(most_energy / size);
    std::ranges::fill(limits.subspan(start, count), limit);
  }
  if (!decoded.empty()) limit_to_nearest_levels(values, decoded, limits);
}

double QuantizingLimits::energy() const {
  return square(energy_.norm());
}

}  // namespace test_ops
