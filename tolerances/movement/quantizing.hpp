#pragma once

#include <map>

#include "ops/formats/codec.hpp"
#include "tolerances/limits.hpp"

namespace test_ops {

/// Limits for values that a kernel quantizes. Encoders may choose other scales than ours, so they
/// are held to the size of its errors, and not to its bytes.
class QuantizingLimits {
 public:
  explicit QuantizingLimits(const Codecs& codecs) : codecs_(codecs) {}

  /// Gives each value of a row its limit, and adds the row to the total. `decoded` is the kernel's
  /// row, for a type that `has_few_levels`, and otherwise empty.
  void add_row(const Type& type, std::span<const double> values, std::span<const double> decoded,
               std::span<double> limits);
  /// For the sum of the squared errors of all those rows.
  double energy() const;

 private:
  /// Our encoder's errors on uniform data, as shares of a block's largest value.
  struct Coarseness {
    double typical;
    double worst;
  };

  const Coarseness& coarseness(const Type& type);
  std::vector<float> round_trip(const Type& type, std::span<const float> values) const;

  const Codecs& codecs_;
  std::map<std::string, Coarseness> measured_;
  EnergyBound energy_;
};

/// With 1 or 2 bits a value, limits from the inputs alone are too wide to show a wrong code.
inline bool has_few_levels(const Type& type) {
  return 8 * type.block_bytes < 3 * type.block_size;
}

}  // namespace test_ops
