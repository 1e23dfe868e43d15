#include "tolerances/judge.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <numeric>

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/product/mul_mat.hpp"
#include "ops/tensor/half.hpp"
#include "tests/drawn_sample.hpp"
#include "tolerances/diagnosis.hpp"
#include "tolerances/rules/fitting.hpp"
#include "tolerances/rules/rule_file.hpp"

namespace test_ops {
namespace {

Verdict judge_under(const std::string& contract, const DrawnSample& drawn, const Values& got) {
  static const Rules rules = load_rules();
  return judge(drawn.subject, drawn.sample, got, drawn.expected(),
               {std::nullopt, {rules.contract(contract)}});
}

}  // namespace

TEST(Judge, NonFiniteValues) {
  using Result = Verdict::Result;
  const Limits loose{{}, 0.5};
  EXPECT_EQ(compare({NAN, 1}, {1, 1}, loose).result, Result::non_finite);
  EXPECT_EQ(compare({-INFINITY, 1}, {INFINITY, 1}, loose).result, Result::non_finite);
  const Verdict matching = compare({-INFINITY, 2.5}, {-INFINITY, 2}, loose);
  EXPECT_EQ(matching.result, Result::pass);
  EXPECT_EQ(matching.nmse, 0.0625);
}

TEST(Judge, ZeroReferencesAndInconclusiveSamples) {
  EXPECT_EQ(compare({0}, {0}, {{0}, 0}).result, Verdict::Result::pass);
  EXPECT_EQ(compare({1}, {0}, {{0}, 0}).result, Verdict::Result::mismatch);
  EXPECT_EQ(compare({0.1}, {0.1}, {{0.2}, 0.04}).result, Verdict::Result::inconclusive);
}

TEST(Model, ThresholdsAreTight) {
  const Codecs codecs;
  for (const Type& type : codecs.types()) {
    const DrawnSample exact("MUL_MAT(m=16,n=1,k=4096,type_a=" + type.name + ")",
                            {Profile::exact, 0});
    EXPECT_LE(judge_under("f32", exact, exact.expected()).threshold, 1e-11) << type.name;
    if (!type.quantized()) continue;
    const DrawnSample uniform("MUL_MAT(m=16,n=64,k=256,type_a=" + type.name + ")");
    for (const char* contract : {"q8", "q8-256", "q8-unrounded-sums", "q8-f16-products"}) {
      EXPECT_LE(judge_under(contract, exact, exact.expected()).threshold, 1e-11)
          << type.name << contract;
      EXPECT_LT(judge_under(contract, uniform, uniform.expected()).threshold, 5e-4)
          << type.name << contract;
    }
  }
}

TEST(Model, AllowsOneLongChainOfF32Additions) {
  for (const Profile profile : {Profile::uniform, Profile::exact, Profile::hard}) {
    for (uint64_t index = 0; index < 10; ++index) {
      const DrawnSample drawn("MUL_MAT(type_a=q6_K,m=4,n=1,k=8192)", {profile, index});
      std::vector<float> w(8192);
      std::vector<float> x(8192);
      drawn.codecs.read_row(drawn.sample.input(MulMat::activations), 0, x);
      Values got;
      for (int row = 0; row < 4; ++row) {
        drawn.codecs.read_row(drawn.sample.input(MulMat::weights), row, w);
        got.push_back(std::inner_product(w.begin(), w.end(), x.begin(), 0.0F));
      }
      EXPECT_FALSE(judge_under("f32", drawn, got).failed()) << profile_name(profile) << index;
    }
  }
}

TEST(Model, AllowsAddingOneProductManyTimes) {
  const DrawnSample drawn("MUL_MAT(m=127,n=15,k=1,o=63)");
  Values got = drawn.expected();
  for (double& value : got) {
    const std::vector<float> terms(63, static_cast<float>(value / 63));
    value = std::accumulate(terms.begin(), terms.end(), 0.0F);
  }
  EXPECT_FALSE(judge_under("f32", drawn, got).failed());
}

TEST(Model, ANarrowOutputCoversThePartsOfASplitSum) {
  // On this sample cuBLAS rounds two halves, -16.69 and 12.29, to bf16 before it adds them.
  const DrawnSample drawn("MUL_MAT(type_a=bf16,m=191,n=16,k=256)", {Profile::hard, 0},
                          0x8bd64e6bd196069f);
  Values got = drawn.expected();
  got[3 * 191 + 38] = -4.3125;
  EXPECT_FALSE(judge_under("bf16-output", drawn, got).failed());
  EXPECT_TRUE(judge_under("bf16", drawn, got).failed());
}

TEST(Model, OneKeyCarriesExactAttentionHoweverLongTheContext) {
  // Otherwise f16 sums over a long context would hide any fault.
  for (const char* kv : {"64", "4096"}) {
    const DrawnSample drawn(std::string("FLASH_ATTN_EXT(hsk=64,hsv=64,nh=1,nb=4,kv=") + kv + ")",
                            {Profile::exact, 0});
    EXPECT_LT(judge_under("f32", drawn, drawn.expected()).threshold, 1e-6) << kv;
    EXPECT_LT(judge_under("f16-running-sums", drawn, drawn.expected()).threshold, 5e-3) << kv;
  }
}

TEST(Model, AllowsF16SumsThatMissManySmallRescalings) {
  const DrawnSample drawn("FLASH_ATTN_EXT(hsk=1,hsv=128,nh=1,nb=1,kv=1024)");
  std::vector<float> rising(1024);
  for (size_t key = 0; key < rising.size(); ++key) rising[key] = static_cast<float>(key) / 4096;
  drawn.set_row(FlashAttnExt::mask_values, 0, rising);
  drawn.set_row(FlashAttnExt::queries, 0, {0});
  const auto in_f16 = [](double value) { return from_f16(to_f16(static_cast<float>(value))); };
  const double kept = std::exp(-1.0 / 4096);
  Values got(128);
  double denominator = 0;
  std::vector<float> value(128);
  for (int key = 0; key < 1024; ++key) {
    drawn.codecs.read_row(drawn.sample.input(FlashAttnExt::values), key, value);
    for (size_t i = 0; i < got.size(); ++i) got[i] = in_f16(in_f16(got[i] * kept) + value[i]);
    denominator = denominator * kept + 1;
  }
  for (double& sum : got) sum /= denominator;
  EXPECT_FALSE(judge_under("f16-running-sums", drawn, got).failed());
  EXPECT_TRUE(judge_under("f16-activations", drawn, got).failed());
}

TEST(Model, AScoreErrorMayCrossANarrowSoftCap) {
  const DrawnSample drawn(
      "FLASH_ATTN_EXT(hsk=32,hsv=1,nh=1,kv=2,nb=1,mask=0,logit_softcap=0.1,type_K=f32,type_V=f32,"
      "scale=1)");
  std::vector<float> query(32);
  query[0] = 254;
  query[1] = 0.9F;
  std::vector<float> key(32);
  drawn.set_row(FlashAttnExt::keys, 0, key);
  key[1] = 1;
  drawn.set_row(FlashAttnExt::keys, 1, key);
  drawn.set_row(FlashAttnExt::queries, 0, query);
  drawn.set_row(FlashAttnExt::values, 0, {10});
  drawn.set_row(FlashAttnExt::values, 1, {12});
  // At a step of 2 the 0.9 becomes 0, and both keys weigh the same.
  EXPECT_FALSE(judge_under("q8", drawn, {11}).failed());
  EXPECT_TRUE(judge_under("f32", drawn, {11}).failed());
}

TEST(Model, RopeAllowsRoundingOnlyWhereItTurnsFast) {
  const DrawnSample drawn("ROPE(ne_a=[130,1,1,1],n_dims=128,n_ctx=131072,freq_base=500000)",
                          {Profile::hard, 0});
  const auto fails_if_moved = [&](size_t lane, double by) {
    Values got = drawn.expected();
    got[lane] += by * std::hypot(got[lane], got[lane + 1]);
    return judge_under("f32", drawn, got).failed();
  };
  EXPECT_FALSE(fails_if_moved(0, 1e-2));
  EXPECT_TRUE(fails_if_moved(126, 1e-4));
  EXPECT_TRUE(fails_if_moved(128, 1e-7));
}

TEST(Diagnosis, SaysWhereTheErrorLies) {
  const DrawnSample drawn("MUL_MAT(m=17,n=2,k=64,bs=[3,1])");
  const Shape shape = drawn.sample.operands.output().shape;
  const auto reason_for = [&](auto wrong) {
    Values got = drawn.expected();
    for (int64_t i = 0; i < std::ssize(got); ++i) got[i] += wrong(coordinates(shape, i), got[i]);
    return diagnose({drawn.subject.op().axes, shape}, got, drawn.expected(),
                    judge_under("f32", drawn, got))
        .reason;
  };
  using testing::HasSubstr;
  EXPECT_THAT(reason_for([](Shape at, double) { return at[0] == 16; }),
              HasSubstr("6 of 102 outputs wrong, all in the last row (m=16)"));
  EXPECT_THAT(reason_for([](Shape at, double) { return at[0] >= 14; }),
              HasSubstr("the tail (m>=14)"));
  EXPECT_THAT(reason_for([](Shape at, double) { return at[2] == 1; }),
              HasSubstr("one batch (i2=1)"));
  EXPECT_THAT(reason_for([](Shape, double) { return 0.25; }), HasSubstr("a shared offset of 0.25"));
  EXPECT_THAT(reason_for([](Shape, double value) { return value; }), HasSubstr("all scaled by 2"));
  EXPECT_THAT(reason_for([](Shape at, double) { return at[0] % 2 * 2 - 1; }),
              HasSubstr("everywhere"));
}

TEST(Rules, OneWithNoOpSeesTheProductInside) {
  const Rules rules = load_rules(
      "[[rules]]\nwhere = { type_a = 'q8_0', n = 1, m = 32 }\nthreshold = 0.25", "mine.toml");
  const auto applies = [&](const char* text) {
    return rules.find({"cpu", "cpu", {}}, parse_case(text)).threshold.has_value();
  };
  EXPECT_TRUE(applies("MUL_MAT_ID(type_a=q8_0,n=1)"));
  EXPECT_TRUE(applies("MUL_MAT_VEC_FUSION(type=q8_0,m=1,n=32)"));
  EXPECT_FALSE(applies("MUL_MAT_VEC_FUSION(type=q8_0,m=32,n=1)"));
}

TEST(Rules, AConditionCanBeOnOneNumberOfAList) {
  const Rules rules =
      load_rules("[[rules]]\nwhere = { 'ne[2]' = { min = 7 }, 'ne[0]' = '!3' }\nthreshold = 0.25",
                 "mine.toml");
  const auto applies = [&](const char* text) {
    return rules.find({"cpu", "cpu", {}}, parse_case(text)).threshold.has_value();
  };
  EXPECT_TRUE(applies("RMS_NORM(ne=[1,1,7,1])"));
  EXPECT_FALSE(applies("RMS_NORM(ne=[3,1,7,1])"));
  EXPECT_FALSE(applies("RMS_NORM(ne=[9,9,6,9])"));
}

TEST(Rules, KernelsAreClassedByTheirTokens) {
  EXPECT_EQ(kernel_class(parse_case("MUL_MAT_VEC_FUSION(m=1,n=32)")), "{ type = \"f32\", m = 1 }");
}

TEST(Rules, CudaTakesAllActivationsButF32ToCublas) {
  const Rules rules = load_rules("", "");
  for (const char* type : {"f16", "bf16", "q8_0"}) {
    const Case product = parse_case(fmt::format("MUL_MAT(type_a=q6_K,type_b={},k=256)", type));
    EXPECT_EQ(rules.find({"ggml:CUDA0", "ggml:CUDA", {}}, product).contracts.at(0).name, "f16-sums")
        << type;
  }
}

TEST(Rules, RulingOutOneNameRulesOutTheOthers) {
  const Rules rules = load_rules(
      "[[rules]]\nbackend = ['ggml:*', '!ggml:CUDA1']\nwhere = { type_a = ['quantized', '!q4_0'], "
      "prec = 'default' }\nthreshold = 0.25",
      "mine.toml");
  const auto applies = [&](const char* device, const char* text) {
    return rules.find({device, "ggml:CUDA", {}}, parse_case(text)).threshold.has_value();
  };
  EXPECT_TRUE(applies("ggml:CUDA0", "MUL_MAT(type_a=q8_0)"));
  EXPECT_FALSE(applies("ggml:CUDA1", "MUL_MAT(type_a=q8_0)"));
  EXPECT_FALSE(applies("ggml:CUDA0", "MUL_MAT(type_a=q4_0)"));
}

TEST(Rules, AUsersFileComesFirstAndTheBuiltInOnesRemain) {
  const Rules rules =
      load_rules("[[rules]]\nwhere = { type_a = 'quantized', n = { max = 2 } }\nthreshold = 0.25",
                 "mine.toml");
  const BackendTraits cpu{"cpu", "cpu", {}};
  EXPECT_EQ(rules.find(cpu, parse_case("MUL_MAT(type_a=q8_0,n=2)")).threshold, 0.25);
  EXPECT_EQ(rules.find(cpu, parse_case("MUL_MAT(type_a=q8_0,n=3)")).contracts.at(0).name,
            "q8-unrounded-sums");
  EXPECT_TRUE(rules.find({"ggml:NPU0", "ggml:NPU", {}}, parse_case("MUL_MAT()")).lenient);
}

}  // namespace test_ops
