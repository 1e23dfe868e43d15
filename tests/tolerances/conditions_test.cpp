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
