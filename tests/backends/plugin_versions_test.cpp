// What a plugin is offered depends on the version of the header that it was built with.
#include "tests/program.hpp"

namespace test_ops {
namespace {

class PluginVersions : public ProgramTest {
 protected:
  /// From a plugin whose every run fails, with the count of outputs as its message.
  Record result(int version, const std::string& subject) const {
    write("plugin.c", R"(#include "test_ops_plugin.h"
      static const char* contract(const struct test_ops_call* call) { return "f32"; }
      static const char* run(const struct test_ops_call* call) { return call->output_count == 2 ? "two" : "one"; }
      static const struct test_ops_plugin plugin = {VERSION, "", "MUL_MAT,SILU,RMS_NORM_MUL_ADD", contract, run};
      const struct test_ops_plugin* test_ops_get_plugin(void) { return &plugin; })");
    shell(fmt::format("cc -shared -fPIC -DVERSION={} -I'{}/backends/plugin' plugin.c -o plugin.so",
                      version, SOURCE_DIR));
    return jsonl("-b plugin:./plugin.so --data exact --case '" + subject + "'").first("result");
  }
};

TEST_F(PluginVersions, TheFirstGetsNothingThatCameAfterIt) {
  EXPECT_EQ(result(1, "MUL_MAT()")["reason"], "one");
  for (const char* newer : {"MUL_MAT(o=3)", "MUL_MAT(m_v=40)", "SILU()"})
    EXPECT_EQ(result(1, newer)["status"], "unsupported") << newer;
}

TEST_F(PluginVersions, TheSecondGetsNewOpsAndEachOutput) {
  EXPECT_EQ(result(2, "SILU()")["reason"], "one");
  EXPECT_EQ(result(2, "MUL_MAT(m_v=40)")["reason"], "one");
  EXPECT_EQ(result(2, "RMS_NORM_MUL_ADD(keep_norm=1)")["reason"], "two");
}

}  // namespace
}  // namespace test_ops
