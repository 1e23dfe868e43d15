// What the members of the movement family share: their data, and the types that they are tried on.
#pragma once

#include "ops/cases/parameters.hpp"

namespace test_ops {

inline constexpr std::array padding_names = {"lp0", "rp0", "lp1", "rp1",
                                             "lp2", "rp2", "lp3", "rp3"};
/// test-backend-ops skips a number.
inline constexpr std::array shift_names = {"shift0", "shift1", "shift3", "shift4"};
/// The part of a matrix that is kept.
inline constexpr std::array<Choice, 4> triangle_kinds = {
    {{"upper_diag", 0}, {"upper", 1}, {"lower_diag", 2}, {"lower", 3}}};

/// Fills an input whose values are to be stored as `destination`.
void draw_moved_values(const Sample& sample, uint16_t input, const Type& destination);
/// Fills an input with numbers of rows, each below `rows`.
void draw_row_numbers(const Sample& sample, uint16_t input, int64_t rows, bool distinct);
/// The same for numbers that may repeat, and of which a few are -1 or `rows`.
void draw_picks(const Sample& sample, uint16_t input, int64_t rows);

/// Names the conversion if nothing says what its result must be; otherwise empty.
std::string missing_conversion(const Type& from, const Type& to);
/// The types that the request has, without those that only a search through a codebook encodes.
Types encodable_types(const SuiteRequest& request);
/// How many windows of this side cover a width.
inline int64_t windows_across(int64_t width, int64_t side) {
  return (width + side - 1) / side;
}
/// The shape of an image's square windows. Throws std::invalid_argument.
Shape windows_of(const Shape& image, int64_t side);

}  // namespace test_ops
