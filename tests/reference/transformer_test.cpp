// The references of the ops around the product, on examples worked out apart from them.

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/product/mul_mat_id.hpp"
#include "ops/product/mul_mat_vec_fusion.hpp"
#include "ops/reduction/rms_norm.hpp"
#include "ops/rope/rope.hpp"
#include "ops/selection/argmax.hpp"
#include "tests/drawn_sample.hpp"

namespace test_ops {
namespace {

auto nearly(const Values& values) {
  return testing::Pointwise(testing::DoubleNear(1e-6), values);
}

void set_integers(const DrawnSample& drawn, size_t input, int64_t row,
                  const std::vector<int32_t>& values) {
  std::memcpy(drawn.sample.input(input).row(row), values.data(), values.size() * sizeof(int32_t));
}

}  // namespace

TEST(Reference, RmsNormOfAView) {
  const DrawnSample drawn("RMS_NORM(ne=[4,2,2,2],v=1,eps=11)");
  drawn.set_row(RmsNorm::values, 0, {1, -7});
  EXPECT_THAT(drawn.expected(), nearly({1.0 / 6, -7.0 / 6}));
}

TEST(Reference, AnyMaximumIsRightAndNothingElse) {
  const DrawnSample drawn("ARGMAX(ne=[3,2,1,1])");
  drawn.set_row(Argmax::values, 0, {5, 4, 5});
  drawn.set_row(Argmax::values, 1, {-INFINITY, -INFINITY, -INFINITY});
  const auto held_against = [&](const Values& got) {
    return reference_near(drawn.subject, drawn.sample, got, ReferenceMode::f32);
  };
  EXPECT_EQ(held_against({2, 1}), (Values{2, 1}));
  EXPECT_EQ(held_against({1, -1}), (Values{0, 0}));
  EXPECT_EQ(held_against({-3, 3}), (Values{0, 0}));
}

TEST(Reference, EachSlotTakesItsExpert) {
  const DrawnSample drawn("MUL_MAT_ID(n_mats=3,n_used=2,b=1,m=1,n=2,k=1)");
  for (int expert = 0; expert < 3; ++expert)
    drawn.set_row(MulMatId::weights, expert, {static_cast<float>(expert + 1)});
  drawn.set_row(MulMatId::activations, 0, {10});
  drawn.set_row(MulMatId::activations, 1, {100});
  set_integers(drawn, MulMatId::ids, 0, {2, 0});
  set_integers(drawn, MulMatId::ids, 1, {1, 2});
  EXPECT_EQ(drawn.expected(), (Values{30, 10, 200, 300}));
  EXPECT_TRUE(reference_is_confirmed(drawn.subject, drawn.sample, 2, 200));
  EXPECT_FALSE(reference_is_confirmed(drawn.subject, drawn.sample, 2, 300));
}

TEST(Reference, FusedLanesScaleBeforeTheirBias) {
  using enum MulMatVecFusion::Input;
  const DrawnSample drawn(
      "MUL_MAT_VEC_FUSION(glu_op=0,n=1,k=1,with_bias=1,with_lane_scale=1,batch_dims=[1,1])");
  const std::map<size_t, float> inputs = {{activations, 2}, {up_weights, 3},    {up_scale, 5},
                                          {up_bias, 1},     {gate_weights, -1}, {gate_scale, 2},
                                          {gate_bias, 14},  {last, 7}};
  for (const auto& [input, value] : inputs) drawn.set_row(input, 0, {value});
  EXPECT_EQ(drawn.expected(), Values{31 * 10 + 7});
}

TEST(Reference, GateFunctions) {
  const auto gated = [](const std::string& op, float gate, float up) {
    const DrawnSample drawn("GRAPH(g=f32[1],u=f32[1],y=" + op + ")");
    drawn.set_row(0, 0, {gate});
    drawn.set_row(1, 0, {up});
    return drawn.expected().at(0);
  };
  Values at_one;
  for (const std::string op :
       {"reglu", "geglu", "swiglu", "swiglu_oai", "geglu_erf", "geglu_quick"}) {
    at_one.push_back(gated(op + "[g,u]", 1, op == "swiglu_oai" ? 0 : 1));
    EXPECT_EQ(gated(op + "[g,u]", -1e4, 1), 0);
  }
  EXPECT_THAT(at_one, nearly({1, 0.8411920, 0.7310586, 0.8457958, 0.8413447, 0.8457958}));
  EXPECT_NEAR(gated("swiglu_oai[g,u,limit=9]", 100, -100), -72, 1e-3);
}

TEST(Reference, RopeTurnsItsPairsAndCopiesTheRest) {
  const auto turned = [](const std::string& mode) {
    const DrawnSample drawn("ROPE(ne_a=[6,1,1,1],n_dims=4,freq_base=4,mode=" + mode + ")");
    drawn.set_row(Rope::values, 0, {1, 0, 0, 2, 7, 8});
    set_integers(drawn, Rope::positions, 0, {2});
    return drawn.expected();
  };
  EXPECT_THAT(turned("0"),
              nearly({std::cos(2), std::sin(2), -2 * std::sin(1), 2 * std::cos(1), 7, 8}));
  EXPECT_THAT(turned("2"),
              nearly({std::cos(2), -2 * std::sin(1), std::sin(2), 2 * std::cos(1), 7, 8}));
}

TEST(Reference, YarnScalesOnlyTheSlowPairs) {
  // The ramp runs from pair 8 to pair 18.
  const DrawnSample drawn(
      "ROPE(ne_a=[64,1,1,1],n_dims=64,fs=0.25,ef=1,freq_base=150000,n_ctx_orig=4096,beta_fast=32)");
  std::vector<float> along_first_lanes(64);
  for (size_t i = 0; i < 64; i += 2) along_first_lanes[i] = 1;
  drawn.set_row(Rope::values, 0, along_first_lanes);
  set_integers(drawn, Rope::positions, 0, {1});
  const Values turned = drawn.expected();
  Values scalings;
  for (const size_t pair : {0, 8, 13, 18, 31}) {
    scalings.push_back(std::atan2(turned[2 * pair + 1], turned[2 * pair]) /
                       std::pow(150000, -static_cast<double>(pair) / 32));
  }
  EXPECT_THAT(scalings, nearly({1, 1, 0.625, 0.25, 0.25}));
}

TEST(Reference, AttentionWithSharedKeysAMaskAndSinks) {
  const DrawnSample drawn("FLASH_ATTN_EXT(hsk=1,hsv=1,nh=1,nr23=[2,1],kv=3,nb=2,sinks=1)");
  for (int key = 0; key < 3; ++key) {
    drawn.set_row(FlashAttnExt::keys, key, {static_cast<float>(key)});
    drawn.set_row(FlashAttnExt::values, key, {static_cast<float>(12 << key)});
  }
  for (int row = 0; row < 4; ++row)
    drawn.set_row(FlashAttnExt::queries, row, {row < 2 ? 0 : std::numbers::ln2_v<float>});
  drawn.set_row(FlashAttnExt::mask_values, 0, {0, 0, -INFINITY});
  drawn.set_row(FlashAttnExt::mask_values, 1, {-INFINITY, -INFINITY, -INFINITY});
  drawn.set_row(FlashAttnExt::sink_values, 0, {-INFINITY, 0});
  EXPECT_THAT(drawn.expected(), nearly({(12 + 24) / 2.0, (12 + 2 * 24) / 4.0, 0, 0}));
}

TEST(Reference, AttentionGivesZerosForMaskedRowsOnEveryProfile) {
  for (const Profile profile : {Profile::uniform, Profile::exact, Profile::hard}) {
    const DrawnSample drawn("FLASH_ATTN_EXT(hsk=4,hsv=1,nh=1,kv=9,nb=2,masked_rows=1)", {profile});
    EXPECT_THAT(drawn.expected(), testing::ElementsAre(testing::Ne(0), 0));
  }
}

}  // namespace test_ops
