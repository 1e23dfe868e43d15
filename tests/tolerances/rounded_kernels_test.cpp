// Correct kernels that round as a contract allows, emulated, must keep that contract.
#include <gtest/gtest.h>

#include <numeric>

#include "ops/tensor/half.hpp"
#include "tests/drawn_sample.hpp"
#include "tolerances/judge.hpp"
#include "tolerances/rules/rule_file.hpp"

namespace test_ops {
namespace {

using RowChange = std::function<void(std::span<float>)>;

/// The reference's output for a sample, one of whose inputs is changed row by row.
Values output_with(const std::string& text, Draw draw, size_t input, const RowChange& change) {
  const DrawnSample drawn(text, draw);
  const Tensor& tensor = drawn.sample.input(input);
  std::vector<float> row(tensor.shape[0]);
  for (int64_t i = 0; i < tensor.rows(); ++i) {
    drawn.codecs.read_row(tensor, i, row);
    change(row);
    drawn.set_row(input, i, row);
  }
  return drawn.expected();
}

/// How many of 8 samples of each default profile break the contract.
int breaches(const std::string& contract, const std::string& text,
             const std::function<Values(Draw)>& kernel) {
  static const Rules rules = load_rules();
  int count = 0;
  for (const Profile profile : {Profile::uniform, Profile::exact, Profile::hard}) {
    for (uint64_t index = 0; index < 8; ++index) {
      const DrawnSample drawn(text, {profile, index});
      count += judge(drawn.subject, drawn.sample, kernel({profile, index}), drawn.expected(),
                     {std::nullopt, {rules.contract(contract)}})
                   .failed();
    }
  }
  return count;
}

int breaches(const std::string& contract, const std::string& text, size_t input,
             const RowChange& change) {
  return breaches(contract, text,
                  [&](Draw draw) { return output_with(text, draw, input, change); });
}

void round_to_f16(std::span<float> row) {
  for (float& value : row) value = from_f16(to_f16(value));
}

void round_to_bf16(std::span<float> row) {
  for (float& value : row) value = from_bf16(to_bf16(value));
}

float peak_size(std::span<const float> values) {
  return std::max(std::ranges::max(values), -std::ranges::min(values));
}

/// Returns the sum of the squared errors.
float round_to_fp4(std::span<float> block, float scale) {
  constexpr std::array<float, 8> levels = {0, 1, 2, 4, 0.5F, 1.5F, 3, 6};
  float energy = 0;
  for (float& value : block) {
    const auto error = [&](float level) { return std::abs(level * scale - std::abs(value)); };
    const float level = std::ranges::min(levels, {}, error);
    energy += error(level) * error(level);
    value = std::copysign(level * scale, value);
  }
  return energy;
}

TEST(RoundedKernels, OneHotActivationsMayComeInBlocks) {
  for (const char* text : {"MUL_MAT(type_a=q5_1,type_b=q5_1,m=127,n=2,k=256,one_hot=1)",
                           "MUL_MAT(type_a=q2_0,type_b=q5_K,m=1,n=1,k=256,one_hot=1)"}) {
    const auto in_f16 = [&](Draw draw) {
      Values output = DrawnSample(text, draw).expected();
      for (double& value : output) value = from_f16(to_f16(static_cast<float>(value)));
      return output;
    };
    EXPECT_EQ(breaches("f16-sums", text, in_f16), 0) << text;
    EXPECT_GT(breaches("f32", text, in_f16), 0) << text;
  }
}

TEST(RoundedKernels, RowOpsMayRoundTheirInputToTheContractsFormat) {
  for (const char* text :
       {"RMS_NORM(ne=[67,10,1,1])", "RMS_NORM(ne=[3,10,1,1],eps=0)", "SOFT_MAX(ne=[67,10,1,1])",
        "SOFT_MAX(ne=[3,10,2,1],mask=1,sinks=1,scale=0.1)", "ROPE(ne_a=[64,3,2,1],n_dims=32)"}) {
    for (const char* contract : {"f16-activations", "f16", "f16-sums"})
      EXPECT_EQ(breaches(contract, text, 0, round_to_f16), 0) << text << contract;
    for (const char* contract : {"bf16-activations", "bf16", "bf16-output"})
      EXPECT_EQ(breaches(contract, text, 0, round_to_bf16), 0) << text << contract;
    EXPECT_GE(breaches("f32", text, 0, round_to_f16), 8) << text;
  }
  EXPECT_GE(
      breaches("f16", "RMS_NORM(ne=[67,10,1,1])", 0, [](std::span<float> row) { row[0] *= 1.02F; }),
      8);
}

TEST(RoundedKernels, BlackwellRoundsActivationsToUnevenSteps) {
  const auto microscaled = [](std::span<float> row) {
    for (size_t start = 0; start < row.size(); start += 32) {
      const auto block = row.subspan(start, 32);
      round_to_fp4(block, std::exp2(std::rint(std::log2(peak_size(block))) - 2));
    }
  };
  // Without the kernel's search among neighbouring scales, which the model follows.
  const auto in_sixteens = [](std::span<float> row) {
    for (size_t start = 0; start < row.size(); start += 16)
      round_to_fp4(row.subspan(start, 16), peak_size(row.subspan(start, 16)) / 6);
  };
  for (const char* sizes : {"m=16,n=9,k=64)", "m=40,n=9,k=1024)", "m=8,n=64,k=64,one_hot=1)"}) {
    const std::string mxfp4 = std::string("MUL_MAT(type_a=mxfp4,") + sizes;
    EXPECT_EQ(breaches("q4", mxfp4, 1, microscaled), 0) << sizes;
    EXPECT_EQ(breaches("q4", std::string("MUL_MAT(type_a=nvfp4,") + sizes, 1, in_sixteens), 0)
        << sizes;
    EXPECT_GE(breaches("q8", mxfp4, 1, microscaled), 16) << sizes;
  }
}

TEST(RoundedKernels, KleidiAiHasOneScaleForEachRowAndColumn) {
  const auto round_to_steps = [](std::span<float> row, float step) {
    for (float& value : row) value = step == 0 ? 0 : std::rint(value / step) * step;
  };
  for (const char* text :
       {"MUL_MAT(type_a=q8_0,m=8,n=3,k=64)", "MUL_MAT(type_a=q8_0,m=24,n=2,k=2048)",
        "MUL_MAT(type_a=q8_0,m=4,n=96,k=96,one_hot=1)"}) {
    const auto kernel = [&](Draw draw) {
      const DrawnSample drawn(text, draw);
      const Tensor& weights = drawn.sample.input(0);
      std::vector<float> w(weights.shape[0]);
      std::vector<float> x(w.size());
      Values out;
      for (int64_t j = 0; j < drawn.sample.input(1).rows(); ++j) {
        drawn.codecs.read_row(drawn.sample.input(1), j, x);
        round_to_steps(
            x, (std::max(std::ranges::max(x), 0.0F) - std::min(std::ranges::min(x), 0.0F)) / 255);
        for (int64_t i = 0; i < weights.rows(); ++i) {
          drawn.codecs.read_row(weights, i, w);
          round_to_steps(w, peak_size(w) / 127);
          out.push_back(std::inner_product(w.begin(), w.end(), x.begin(), 0.0));
        }
      }
      return out;
    };
    EXPECT_EQ(breaches("q8-whole-rows", text, kernel), 0) << text;
    EXPECT_GE(breaches("q8", text, kernel), 8) << text;
  }
}

TEST(RoundedKernels, AFlooredExponentLeavesMaskedLanesATrace) {
  const std::string text = "SOFT_MAX(ne=[67,10,1,1],mask=1)";
  const auto kernel = [&](Draw draw) {
    Values out = DrawnSample(text, draw).expected();
    for (double& value : out) value = std::max(value, std::exp(-80));
    return out;
  };
  EXPECT_EQ(breaches("f32-floored-exp", text, kernel), 0);
  EXPECT_GT(breaches("f32", text, kernel), 0);
}

/// A product in f32 that multiplies each group's offset by the sum of its activations.
Values product_with_offsets_apart(const std::string& text, Draw draw) {
  const DrawnSample drawn(text, draw);
  const Tensor& weights = drawn.sample.input(0);
  const Tensor& activations = drawn.sample.input(1);
  std::vector<float> w(weights.shape[0]);
  std::vector<float> x(w.size());
  std::vector<float> offsets(w.size() / group_size);
  Values out;
  for (int64_t column = 0; column < activations.rows(); ++column) {
    drawn.codecs.read_row(activations, column, x);
    for (int64_t row = 0; row < weights.rows(); ++row) {
      drawn.codecs.read_row(weights, row, w);
      drawn.codecs.of(weights.type).decode_offsets(weights.row(row), offsets);
      float total = 0;
      for (size_t group = 0; group < offsets.size(); ++group) {
        float of_codes = 0;
        float sum = 0;
        for (size_t i = group * group_size; i < (group + 1) * group_size; ++i) {
          of_codes += (w[i] - offsets[group]) * x[i];
          sum += x[i];
        }
        total += of_codes + offsets[group] * sum;
      }
      out.push_back(total);
    }
  }
  return out;
}

}  // namespace
TEST(RoundedKernels, MayMultiplyTheOffsetsOfWeightsApartInF32) {
  for (const std::string type : {"q4_0", "q5_0", "q4_1", "q2_K", "q4_K", "tq2_0"}) {
    SCOPED_TRACE(type);
    ASSERT_TRUE(Codecs().of(type_named(type)).has_offsets());
    const std::string text = "MUL_MAT(type_a=" + type + ",m=33,n=4,k=256)";
    EXPECT_EQ(
        breaches("f32", text, [&](Draw draw) { return product_with_offsets_apart(text, draw); }),
        0);
    EXPECT_GT(breaches("f32", text, 1, round_to_f16), 8);
  }
}

}  // namespace test_ops
