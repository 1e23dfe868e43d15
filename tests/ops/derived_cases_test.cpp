#include <gmock/gmock.h>

#include <set>

#include "ops/cases/case_text.hpp"
#include "ops/cases/derived/size_keys.hpp"
#include "ops/cases/suite.hpp"
#include "ops/memory/staging.hpp"

namespace test_ops {
namespace {

using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::UnorderedElementsAre;

std::vector<Case> default_cases_of(std::string_view name, bool arranges_memory) {
  const Types types = {Type{}, type_named("f16"), type_named("bf16")};
  return suite_cases({SuiteSize::standard, types, 0, arranges_memory},
                     [&](const Recipe& op) { return op.name == name; });
}

std::set<std::string> types_of_first_input(const std::vector<Case>& cases) {
  std::set<std::string> types;
  for (const Case& subject : cases)
    types.insert(graph_of(subject).inputs[0].value().layout.type.name);
  return types;
}

TEST(SizeKeys, AreTheSizesOfTensorsAndNotOfWindowsOrRepeats) {
  const auto with_tails = [](const char* text) {
    const Case subject = parse_case(text);
    return case_text(
        with_sizes(subject, size_keys(subject), {67, 35, 3, 2}, Roundness::ragged, 1e12));
  };
  EXPECT_EQ(with_tails("MUL_MAT(type_a=q4_0)"),
            "MUL_MAT(type_a=q4_0,type_b=f32,m=35,n=37,k=96,bs=[3,2])");
  EXPECT_THAT(with_tails("CONV_2D(ne_input=[20,21,16,1],ne_kernel=[3,3,16,5])"),
              HasSubstr("ne_input=[67,35,3,2],ne_kernel=[3,3,3,2]"));
}

TEST(DerivedCases, TakeNoSizeThatLeavesTheResultEmpty) {
  const Case usual = parse_case("IM2COL_3D(ne_input=[9,7,5,6],ne_kernel=[3,3,3,3],IC=3)");
  EXPECT_GT(graph_of(with_sizes(usual, size_keys(usual), {77, 5, 1, 1}, Roundness::ragged, 1e9))
                .output_elements(),
            0);
}

TEST(DerivedCases, ForgetNoOperandOfAnyOp) {
  const SuiteRequest request{SuiteSize::standard, {Type{}, type_named("f16")}, 0, true};
  for (const auto& op : all_recipes()) {
    if (op->own_operator == nullptr || op->family == Family::product) continue;
    std::set<std::pair<int64_t, int64_t>> seen;
    bool tests_ranges = false;
    for (const Case& subject :
         suite_cases(request, [&](const Recipe& one) { return &one == op.get(); })) {
      seen.emplace(subject.arrangement.kind, subject.arrangement.tensor);
      tests_ranges = tests_ranges || !subject.range_profiles.empty();
    }
    EXPECT_TRUE(tests_ranges) << op->name;
    const Graph graph = graph_of(Case(*op));
    for (size_t i = 0; graph.nodes.size() == 1 && i < graph.inputs.size(); ++i) {
      if (!graph.inputs[i] || graph.inputs[i]->layout.rows() == 1) continue;
      const bool takes_gaps = op->own_operator->operands[i].strides != Strides::dense;
      const auto has = [&](int64_t kind) { return seen.contains({kind, static_cast<int64_t>(i)}); };
      EXPECT_TRUE(!takes_gaps || (has(Arrangement::far) && has(Arrangement::farther) &&
                                  (has(Arrangement::row_gaps) || has(Arrangement::batch_gaps))))
          << op->name << " " << i;
    }
  }
}

TEST(DerivedCases, GiveGgmlEachSixteenBitTypeOfAnOp) {
  for (const char* op : {"SQR", "SCALE", "SWIGLU", "RELU_SQR", "SILU_MUL"})
    EXPECT_THAT(types_of_first_input(default_cases_of(op, true)), IsSupersetOf({"f16", "bf16"}))
        << op;
  EXPECT_THAT(types_of_first_input(default_cases_of("RMS_NORM", true)),
              UnorderedElementsAre("f32", "bf16"));
  EXPECT_THAT(types_of_first_input(default_cases_of("SQR", false)),
              UnorderedElementsAre("f32", "f16"));
}

TEST(DerivedCases, GiveEachFloatTypeAViewWithFourAxes) {
  for (const char* op : {"ADD", "SQR", "CONCAT", "RMS_NORM"}) {
    std::vector<Case> cases = default_cases_of(op, true);
    const std::set<std::string> types = types_of_first_input(cases);
    std::erase_if(cases, [](const Case& subject) {
      return !subject.arrangement.changes_strides() ||
             std::ranges::min(graph_of(subject).inputs[0].value().layout.shape) == 1;
    });
    for (const char* type : {"f32", "f16", "bf16"})
      EXPECT_EQ(types_of_first_input(cases).contains(type), types.contains(type))
          << op << " " << type;
  }
}

}  // namespace
}  // namespace test_ops
