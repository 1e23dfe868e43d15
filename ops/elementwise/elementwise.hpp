// What the members of the elementwise family share: their views, their data and their shapes.
#pragma once

#include "ops/cases/parameters.hpp"

namespace test_ops {

/// How an input lies in memory, as the parameter `v` numbers it.
enum RowLayout : int64_t {
  dense_rows,
  /// A corner of a tensor that is several times as large.
  corner_rows,
  /// Each row is followed by a gap of one element, so that rows are not aligned.
  odd_rows
};

Field row_layout_field(int64_t& layout, Shown shown);
/// `growth` is how much larger the tensor is, of which a corner is taken.
View add_rows(Graph& graph, std::string name, const Type& type, const Shape& shape, int64_t layout,
              const Shape& growth);

/// The arguments that a function must be tried on.
struct Arguments {
  /// Its poles, kinks, ties and overflow points. Hard data has these and their neighbours.
  std::vector<float> edges{};
  /// It has no value below zero.
  bool positive = false;
};

/// Draws the rows of one input, in any profile.
class ArgumentDraws {
 public:
  /// Uniform data spans `spread` on either side of zero.
  ArgumentDraws(const Sample& sample, uint16_t input, Arguments arguments, float spread);
  void fill(std::span<float> row);

 private:
  float next_f16_value();
  float hard_value();
  float of_any_size(int least_exponent, int most_exponent);

  Profile profile_;
  Stream stream_;
  Arguments arguments_;
  float spread_;
  bool f16_;
  /// The distance from 1 to the next number of the input's type.
  float epsilon_;
  uint32_t f16_bits_;
  uint32_t f16_step_;
};

/// Fills a whole input.
void draw_arguments(const Sample& sample, uint16_t input, const Arguments& arguments, float spread);

/// A type, a shape and a layout that an op is tried on.
struct ElementwiseForm {
  Type type;
  Shape shape;
  int64_t layout = dense_rows;
  bool in_place = false;
};

std::vector<ElementwiseForm> elementwise_forms(const SuiteRequest& request);

}  // namespace test_ops
