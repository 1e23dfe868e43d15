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
      {"ABS"},
      {"SGN"},
      {"NEG"},
      {"STEP"},
      {"TANH", saturation},
      {"ELU", exponents},
      {"RELU"},
      {"SIGMOID", exponents},
      {"GELU", saturation},
      {"GELU_QUICK", saturation},
      {"GELU_ERF", saturation},
      {"SILU", exponents},
      {"HARDSWISH", saturation},
      {"HARDSIGMOID", saturation},
      {"EXP", exponents},
      {"EXPM1", exponents},
      {"SOFTPLUS", exponents},
      {"FLOOR", ties},
      {"CEIL", ties},
      {"ROUND", ties},
      {"TRUNC", ties},
      {"SQR", {{255.9F, 256}}, "ne"},
      {"SQRT", positive, "ne"},
      {"LOG", positive, "ne"},
      {"SIN", turns, "ne"},
      {"COS", turns, "ne"},
      {.name = "XIELU",
       .arguments = exponents,
       .shape_key = "ne",
       .constants = {{"alpha_n", 4, {-1.05F}, Shown::never},
                     {"alpha_p", 20, {0.2F}, Shown::never},
                     {"beta", 0.5F, {0.25F}, Shown::never},
                     {"eps", 1e-7F, {-1e-6F}, Shown::never}},
       .takes_views = false},
      {.name = "LEAKY_RELU",
       .constants = {{"negative_slope", 0.1F, {0, 0.01F, 2}}},
       .takes_views = false,
       .in_place = true},
      {.name = "SCALE",
       .shape_key = "ne",
       .constants = {{"scale", 2, {0.1F, 0, -3, 1}}, {"bias", 0, {0, 0, 0.3F, -1}}},
       .takes_views = false,
       .takes_f16 = false,
       .in_place_shown = Shown::in_peer_text},
      {.name = "CLAMP",
       .arguments = {{0.5F, -0.5F, 0.3F, 7}},
       .shape_key = "ne",
       .constants = {{"min", -0.5F, {0.3F, -3e38F, 0}}, {"max", 0.5F, {7, 0.3F, 3e38F}}},
       .takes_views = false,
       .in_place = true},
  };
  return members;
}

}  // namespace test_ops
