// Limits for a function that test-ops does not know. Its reference is run once without rounding,
// and then several times with rounding of the size that its own steps have: the rehearsals.
#pragma once

#include <span>
#include <string>

#include "reference/values.hpp"

namespace test_ops {

/// The type of an output. Its last rounding is in no rehearsal, since it can be done exactly.
struct StoredFormat {
  /// The gap between 1 and the next number; 0 for integers.
  double epsilon = 0;
  double smallest_normal = 0;
  double largest = 0;
  /// For an integer that names something, so that a neighbour is no nearer than any other.
  bool is_index = false;

  double gap_at(double value) const;
  double rounded(double value) const;
};

/// The rehearsals that round on grids which are shifted at random. The next rounds on the true
/// grids, and the next is the reference in its own types, whose steps may round within. Two more
/// may follow, whose noise is amplified and opposite, to find the outputs that lie beside a jump.
inline constexpr size_t shifted_rehearsals = 8;
inline constexpr size_t rounded_rehearsals = shifted_rehearsals + 2;

struct RehearsedOutput {
  std::span<const double> expected;
  /// For each rehearsal, how far each output is from `expected`.
  std::vector<std::span<const float>> deviations;
  /// Of a row.
  int64_t length = 1;
  StoredFormat format{};
  /// The relative bias that honest approximations may have, which no rehearsal shows.
  double unseen_bias = 0;
};

/// For each output, how far a right kernel may be off before its last rounding; infinite where it
/// may give anything.
Values noise_limits(const RehearsedOutput& output);

/// A limit is this many standard deviations. They are only estimated, so it is wide.
inline constexpr double rehearsed_sigmas = 12;

}  // namespace test_ops
