// The input data of ROPE. Stored seeds depend on every draw here, and on their order.

#include <cmath>

#include "ops/data/row_draws.hpp"
#include "ops/rope/rope.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

int64_t draw_position(Stream& stream, Profile profile, int64_t token, int64_t context) {
  // An angle's rounding grows with the position, and hides nothing at a small one.
  if (profile == Profile::exact) return (1 + stream.below(15)) % context;
  if (profile == Profile::uniform || profile == Profile::model) return stream.below(context);
  // The context's end hunts narrow positions and careless range reductions.
  if (token % 2 == 0) return context - 1 - stream.below(std::min<int64_t>(context, 4));
  return stream.one_in(4) ? 0 : stream.below(context);
}

}  // namespace

void Rope::negate_most(const Tensor& drawn) {
  for (int64_t token = 0; token < drawn.shape[0]; ++token) {
    std::byte* position = drawn.data + token * sizeof(int32_t);
    if (token % 4 != 3) store(position, -load<int32_t>(position));
  }
}

void Rope::generate(const Sample& sample) const {
  const Profile profile = sample.draw.profile;
  Stream stream = sample.stream(values);
  sample.fill_rows(values, stream, [&](int64_t row, std::span<float> x) {
    if (profile == Profile::exact) {
      // None is zero, so that every pair counts.
      for (float& value : x) value = std::copysign(1 + nearest_integer(7 * std::abs(value)), value);
    }
    // A lane that leaks into a neighbour shows most if it is much the larger.
    if (profile == Profile::hard) x[edge_biased_lane(stream, std::ssize(x))] *= 256;
    if (profile == Profile::overflow && type.name != "f16")
      x[edge_biased_lane(stream, std::ssize(x))] = overflow_size;
    if (profile == Profile::extreme) rescale(x, row % 2 == 0 ? 0x1p11F : 0x1p-20F);
  });
  Stream position_draws = sample.stream(positions);
  for (int64_t token = 0; token < sample.input(positions).shape[0]; ++token) {
    store(sample.input(positions).data + token * sizeof(int32_t),
          static_cast<int32_t>(draw_position(position_draws, profile, token, n_ctx)));
  }
  if (shift) negate_most(sample.input(positions));
  if (!ff) return;
  Stream factors = sample.stream(frequency_factors);
  sample.fill_rows(frequency_factors, factors, [&](int64_t /*row*/, std::span<float> x) {
    // Near 1 as in test-backend-ops, or up to 8 as in Llama 3.
    const float spread = profile == Profile::uniform ? 0.1F : 3.5F;
    rescale(x, spread, profile == Profile::uniform ? 1 : 1 + spread);
  });
}

}  // namespace test_ops
