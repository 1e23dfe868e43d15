// The unary ops: what their data must hit, and how test-backend-ops spells their cases.
#include "ops/elementwise/unary.hpp"

namespace test_ops {

const std::vector<Unary::Member>& unary_ops() {
  // Where exp overflows f16 and f32, and where its result becomes subnormal and then zero.
  const Arguments exponents = {
      {11.09F, -11.09F, 88.72284F, -88.72284F, 87.34F, -87.34F, 104, -104, 20, -20}};
  // Where kernels leave a table or a formula for its limit, and where exp(2x) overflows.
  const Arguments saturation = {{3, -3, 5, -5, 10, -10, 44.4F, -44.4F, 52.2F, -52.2F}};
  // Ties, the largest number below one half, and the sizes from which every number is whole.
  const Arguments ties = {{0.5F, -0.5F, 1.5F, -1.5F, 2.5F, -2.5F, 0.49999997F, 1023.5F, 4194304.5F,
                           8388609, -8388609, 0x1p31F, -0x1p32F}};
  const Arguments turns = {{1.5707964F, 3.1415927F, -3.1415927F, 6.2831855F, 710, 25000}};
  const Arguments positive = {.edges = {2, 4, 0x1p-14F}, .positive = true};

  static const std::vector<Unary::Member> members = {
      {ops::abs},
      {ops::sgn},
      {ops::neg},
      {ops::step},
      {ops::tanh, saturation},
      {ops::elu, exponents},
      {ops::relu},
      {ops::sigmoid, exponents},
      {ops::gelu, saturation},
      {ops::gelu_quick, saturation},
      {ops::gelu_erf, saturation},
      {ops::silu, exponents},
      {ops::hardswish, saturation},
      {ops::hardsigmoid, saturation},
      {ops::exp, exponents},
      {ops::expm1, exponents},
      {ops::softplus, exponents},
      {ops::floor, ties},
      {ops::ceil, ties},
      {ops::round, ties},
      {ops::trunc, ties},
      {ops::sqr, {{255.9F, 256}}, "ne"},
      {ops::sqrt, positive, "ne"},
      {ops::log, positive, "ne"},
      {ops::sin, turns, "ne"},
      {ops::cos, turns, "ne"},
      {ops::xielu, exponents, "ne", {{-1.05F, 0.2F, 0.25F, -1e-6F}}, Shown::never},
      {.op = ops::leaky_relu, .other_constants = {{0}, {0.01F}, {2}}},
      {.op = ops::scale,
       .shape_key = "ne",
       .other_constants = {{0.1F, 0}, {0, 0}, {-3, 0.3F}, {1, -1}},
       .takes_f16 = false,
       .in_place_shown = Shown::in_peer_text},
      {ops::clamp, {{0.5F, -0.5F, 0.3F, 7}}, "ne", {{0.3F, 7}, {-3e38F, 0.3F}, {0, 3e38F}}},
  };
  return members;
}

}  // namespace test_ops
