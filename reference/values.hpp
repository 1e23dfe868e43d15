#pragma once

#include <vector>

#include "ops/formats/codec.hpp"
#include "reference/bounded/float_format.hpp"

namespace test_ops {

/// The outputs' elements in order, innermost dimension first.
using Values = std::vector<double>;

/// One row of a tensor of any type, under any strides.
void read_values(const Codecs& codecs, const Tensor& tensor, int64_t row, std::span<double> values);
/// Successive elements, from the one with this index on. A block type needs whole rows.
void read_elements(const Codecs& codecs, const Tensor& tensor, int64_t first,
                   std::span<double> values);
/// All the rows of each.
Values read_outputs(const std::vector<Tensor>& outputs, const Codecs& codecs);
/// One row the other way. A float rounds to nearest, and an integer toward zero.
void write_values(const Codecs& codecs, const Tensor& tensor, int64_t row,
                  std::span<const double> values);

/// Whether two references by plain loops agree, though they may add their terms in another order.
bool are_alike(std::span<const double> ones, std::span<const double> others);

/// The reference encoder of a block type.
void quantize(const Codecs& codecs, const Type& type, std::vector<float> values, std::byte* blocks);

/// What a tensor of the type holds when it is given the value; for a block type, the value itself.
class StoredValue {
 public:
  explicit StoredValue(const Type& type);
  double operator()(double value) const {
    // Adding 0 turns -0 into the one zero that integers have.
    if (integer_) return std::trunc(value) + 0.0;
    if (minifloat_) return nearest_e4m3(value);
    // An f32 keeps the true value, unless that overflows.
    return format_ == f32_format && std::abs(value) <= format_.largest() ? value
                                                                         : format_.nearest(value);
  }
  void apply_to(std::span<double> values) const;
  /// Of a float type of 16 bits; f32 for any other.
  const FloatFormat& format() const { return format_; }

 private:
  static double nearest_e4m3(double value);

  FloatFormat format_;
  bool integer_;
  bool minifloat_;
};

enum class ReferenceMode {
  f32,
  f64,
  /// No BLAS: for when BLAS itself is found to be wrong.
  plain_loops
};

}  // namespace test_ops
