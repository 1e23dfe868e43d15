// Stored seeds depend on every draw here, and on their order.
#include "ops/composite/graph_data.hpp"

#include <bit>
#include <cmath>

#include "ops/attention/sparse_masks.hpp"
#include "ops/data/row_draws.hpp"
#include "ops/data/terms.hpp"
#include "ops/movement/movement.hpp"
#include "ops/product/mul_mat_data.hpp"
#include "ops/product/routing.hpp"
#include "ops/rope/rope.hpp"
#include "ops/scan/scan.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

/// Exact values are quarters, none of them zero. Hard rows differ in size, and one lane carries
/// each.
void draw_graph_values(const Sample& sample, uint16_t input, float gain) {
  const Profile profile = sample.draw.profile;
  Stream stream = sample.stream(input);
  sample.fill_rows(input, stream, [&](int64_t /*row*/, std::span<float> x) {
    if (profile == Profile::exact) {
      for (float& value : x)
        value = std::copysign(1 + nearest_integer(3 * std::abs(value)), value) / 4;
    } else if (profile != Profile::uniform && profile != Profile::model) {
      x[edge_biased_lane(stream, std::ssize(x))] = 4 * stream.sign();
      rescale(x, power_of_two(stream.between(-4, 1)));
    }
    rescale(x, gain);
  });
}

/// Each block quantizes to 8 bits without loss, so that a product's limits are tight.
void draw_lossless_values(const Sample& sample, uint16_t input) {
  Stream stream = sample.stream(input);
  sample.fill_rows(input, stream, [&](int64_t /*row*/, std::span<float> x) {
    for (float& value : x) value = std::copysign(1 + nearest_integer(31 * std::abs(value)), value);
    for (int64_t start = 0; start < std::ssize(x); start += group_size)
      x[start + stream.below(std::min(group_size, std::ssize(x) - start))] = 127 * stream.sign();
    rescale(x, power_of_two(-6));
  });
}

/// As in a model, a product with them is about as large as its activations.
float gain_of_weights(int64_t length) {
  const int bits = static_cast<int>(std::bit_width(static_cast<uint64_t>(length)));
  return power_of_two(std::clamp(1 - bits / 2, -4, 0));
}

void draw_graph_mask(const Sample& sample, uint16_t input) {
  Stream stream = sample.stream(input);
  sample.fill_rows(input, stream, [&](int64_t /*row*/, std::span<float> x) {
    if (sample.draw.profile != Profile::uniform) std::ranges::fill(x, 0);
    mask_lanes(stream, x);
  });
}

void draw_graph_input(const InputUse& use, const Sample& sample, uint16_t input) {
  const Tensor& tensor = sample.input(input);
  if (use.role == OperandRole::picks) return draw_picks(sample, input, use.bound);
  if (tensor.type.integer()) {
    // One that no op reads has no bound but its type's.
    draw_row_numbers(sample, input, use.role == OperandRole::values ? 100 : use.bound,
                     use.role == OperandRole::distinct_row_numbers);
    if (use.shifts && use.role == OperandRole::positions) Rope::negate_most(tensor);
    return;
  }
  if (use.multiplied && use.role == OperandRole::values && sample.draw.profile == Profile::exact)
    return draw_lossless_values(sample, input);
  switch (use.role) {
    case OperandRole::positive:
      return draw_between(sample, input, 0.5F, 2);
    case OperandRole::fractions:
      return draw_between(sample, input, 0, 1);
    case OperandRole::log_decays:
      return draw_decays(sample, input, true);
    case OperandRole::unit_rows:
      return draw_unit_rows(sample, input);
    case OperandRole::hadamard_matrix:
      return write_hadamard_matrix(sample, input);
    case OperandRole::lower_triangle:
      return draw_lower_triangles(sample, input);
    case OperandRole::mask:
      return draw_graph_mask(sample, input);
    default:
      return draw_graph_values(
          sample, input, use.role == OperandRole::weights ? gain_of_weights(tensor.shape[0]) : 1);
  }
}

/// Gives drawn row numbers the repeats and the entries of -1 that their readers ask for.
void vary_row_numbers(const InputUse& use, const Sample& sample, uint16_t input) {
  if (use.repeats) repeat_experts(sample, input);
  if (!use.takes_negatives) return;
  if (use.masks.empty()) return skip_experts(sample, input);
  pad_lists(sample, input);
  for (const uint16_t mask : use.masks) mask_padding(sample, mask, input);
}

}  // namespace

void draw_graph_inputs(const std::vector<InputUse>& uses, const Sample& sample) {
  const auto count = static_cast<uint16_t>(uses.size());
  for (uint16_t input = 0; input < count; ++input) draw_graph_input(uses[input], sample, input);
  for (uint16_t input = 0; input < count; ++input) {
    if (uses[input].role >= OperandRole::row_numbers) vary_row_numbers(uses[input], sample, input);
  }
  for (uint16_t input = 0; input < count; ++input) {
    if (uses[input].most_open < sample.input(input).shape[0])
      thin_mask(sample, input, uses[input].most_open);
  }
}

}  // namespace test_ops
