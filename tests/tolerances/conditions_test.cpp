#include <gmock/gmock.h>

#include "ops/cases/case_text.hpp"
#include "tolerances/rules/rule_file.hpp"

namespace test_ops {
namespace {

bool rule_applies(const std::string& keys, const std::string& subject = "MUL_MAT()",
                  const std::vector<std::string>& features = {}) {
  const Rules rules =
      load_rules("[[rules]]\nop = 'MUL_MAT'\nthreshold = 0.5\n" + keys, "mine.toml");
  return rules.find({"", "", features}, parse_case(subject)).threshold.has_value();
}

TEST(Conditions, AnExpressionHasThePrecedenceOfC) {
  for (const char* truth : {"1 + 2 * 3 == 7", "(1 + 2) * 3 == 9", "7 / 2 == 3", "8 - 2 - 1 == 5",
                            "1 || 0 && 0", "!0 == 1", "-1 < 0 == 1", "7 % 4 >= 3", "0.5 <= 0.5"})
    EXPECT_TRUE(Expression(truth).holds({})) << truth;
  for (const char* falsehood : {"1 != 1", "(1 || 0) && 0", "!2", "2 > 3"})
    EXPECT_FALSE(Expression(falsehood).holds({})) << falsehood;
}

TEST(Conditions, AnExpressionReadsTheKeysOfACase) {
  const std::string keys = "when = \"m % 4 != 0 &&\\n  bs[1] < nr\"";
  EXPECT_TRUE(rule_applies(keys, "MUL_MAT(m=7,bs=[9,5],nr=[2,3])"));
  EXPECT_FALSE(rule_applies(keys, "MUL_MAT(m=8,bs=[9,5],nr=[2,3])"));
  EXPECT_FALSE(rule_applies(keys, "MUL_MAT(m=7,bs=[9,6],nr=[2,3])"));
  const std::string gaps = "when = '!src0.contiguous && !src0.transposed && dst.contiguous'";
  EXPECT_TRUE(rule_applies(gaps, "MUL_MAT(k=32,k_v=64)"));
  EXPECT_FALSE(rule_applies(gaps, "MUL_MAT(k=32)"));
  EXPECT_FALSE(rule_applies(gaps, "MUL_MAT(type_a=f32,k=32,per=[1,0,2,3])"));
}

TEST(Conditions, TheLayoutOfANodeIsThatInItsGraph) {
  const Rules rules = load_rules(
      "[[rules]]\nop = 'NEG'\nwhen = 'graph.reused && !src0.contiguous'\ncontract = 'bf16'",
      "mine");
  const auto contract_in = [&](const std::string& end) {
    return rules.find({"cpu", "cpu", {}}, parse_case("GRAPH(x=f32[8,4],v=view[x,ne=[4,4]]," + end))
        .of_nodes.at(0)
        .at(0)
        .name;
  };
  EXPECT_EQ(contract_in("y=neg[v],memory=reused)"), "bf16");
  EXPECT_EQ(contract_in("y=neg[x],memory=reused)"), "f32");
  EXPECT_EQ(contract_in("y=neg[v])"), "f32");
}

TEST(Conditions, AVersionIsComparedByItsNumbers) {
  const std::string range = "versions = { min = '0.9.5', max = '0.21' }";
  for (const std::string inside : {"0.9.5", "0.9.11", "0.21.0", "0.21.7-dirty"})
    EXPECT_TRUE(rule_applies(range, "MUL_MAT()", {"ggml=" + inside})) << inside;
  for (const std::string outside : {"unknown", "0.9.4", "0.22.0", "0.100.0", "1.0.0"})
    EXPECT_FALSE(rule_applies(range, "MUL_MAT()", {"ggml=" + outside})) << outside;
  EXPECT_TRUE(rule_applies("versions = { max = '0.15' }", "MUL_MAT()", {"ggml=unknown"}));
  EXPECT_FALSE(rule_applies("versions = { max = '0.15' }"));
}

TEST(Conditions, ABadOneIsRefusedWithItsLine) {
  for (const auto& [keys, message] :
       {std::pair{"when = 'm >'", "expected a number or a key"},
        {"when = '(m > 1'", "expected ')'"},
        {"when = 'm = 1'", "expected an operator at '= 1'"},
        {"when = 'k_w > 1'", "did you mean 'k_v'"},
        {"when = 'type_a == 1'", "unknown numeric key"},
        {"versions = { min = 'b7700' }", "is not a version"},
        {"versions = { min = '1.0', max = '0.21' }", "later version"}}) {
    EXPECT_THAT([keys = keys] { rule_applies(keys); },
                testing::ThrowsMessage<std::invalid_argument>(testing::AllOf(
                    testing::StartsWith("mine.toml:4"), testing::HasSubstr(message))));
  }
}

}  // namespace
}  // namespace test_ops
