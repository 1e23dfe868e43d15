// What a plugin is offered, and what it must ask for.
#include <fmt/format.h>

#include "backends/plugin/plugin_parameters.hpp"
#include "tests/program.hpp"

namespace test_ops {
namespace {

class PluginOffers : public ProgramTest {
 protected:
  /// From a plugin whose every run fails, with the count of outputs as its message.
  Record result(const std::string& ops, const std::string& subject) const {
    write("plugin.c", R"(#include "test_ops_plugin.h"
      static const char* contract(const struct test_ops_call* call) { return "f32"; }
      static const char* run(const struct test_ops_call* call) { return call->output_count == 2 ? "two" : "one"; }
      static const struct test_ops_plugin plugin = {2, "", OPS, contract, run};
      const struct test_ops_plugin* test_ops_get_plugin(void) { return &plugin; })");
    shell(
        fmt::format("cc -shared -fPIC -DOPS='\"{}\"' -I'{}/backends/plugin' plugin.c -o plugin.so",
                    ops, SOURCE_DIR));
    return jsonl("-b plugin:./plugin.so --data exact --case '" + subject + "'").first("result");
  }
};

TEST_F(PluginOffers, HaveEachOutputOfTheListedOps) {
  const std::string ops = "MUL_MAT,SILU,RMS_NORM_MUL_ADD";
  EXPECT_EQ(result(ops, "SILU()")["reason"], "one");
  EXPECT_EQ(result(ops, "MUL_MAT(m_v=40)")["reason"], "one");
  EXPECT_EQ(result(ops, "RMS_NORM_MUL_ADD(keep_norm=1)")["reason"], "two");
  for (const char* other : {"MUL_MAT(o=3)", "GELU()"})
    EXPECT_EQ(result(ops, other)["status"], "unsupported") << other;
}

TEST_F(PluginOffers, HaveANewerParameterOnlyOnRequest) {
  EXPECT_EQ(result("ROPE", "ROPE()")["reason"], "one");
  EXPECT_THAT(result("ROPE", "ROPE(truncate=0)")["reason"].get<std::string>(),
              HasSubstr("ROPE(truncate)"));
  EXPECT_EQ(result("SILU, ROPE(truncate)", "ROPE(truncate=0)")["reason"], "one");
  Case subject = default_case("ROPE");
  EXPECT_EQ(PluginOps("ROPE(truncate)").fields(subject).back().name, "truncate");
  EXPECT_THROW(PluginOps("ROPE(truncate"), std::invalid_argument);
}

TEST_F(PluginOffers, HaveANewerValueOfAnOldParameterOnlyOnRequest) {
  EXPECT_EQ(result("MUL_MAT", "MUL_MAT(prec=f32)")["reason"], "one");
  EXPECT_EQ(result("MUL_MAT", "MUL_MAT(prec=bf16)")["status"], "unsupported");
  EXPECT_EQ(result("MUL_MAT(prec)", "MUL_MAT(prec=bf16)")["reason"], "one");
}

/// A key that an op gains must have `on_request` set, or old plugins would compute another case.
TEST_F(PluginOffers, HaveThePinnedParametersUnlessOthersAreAskedFor) {
  std::ifstream pins(SOURCE_DIR "/tests/released/plugin-parameters.txt");
  int count = 0;
  for (std::string op, pinned; pins >> op >> pinned; ++count) {
    Case subject = default_case(op);
    std::vector<std::string_view> names;
    for (const Field& field : PluginOps(op).fields(subject)) names.push_back(field.name);
    EXPECT_EQ(fmt::format("[{}]", fmt::join(names, ",")), pinned) << op;
  }
  EXPECT_EQ(count, 135);
}

}  // namespace
}  // namespace test_ops
