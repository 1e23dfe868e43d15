#pragma once

#include "tests/drawn_sample.hpp"
#include "tests/program.hpp"

namespace test_ops {

/// What must hold for the files of every release. Each test gets copies, so that none can change
/// them.
class ReleaseTest : public ProgramTest {
 protected:
  explicit ReleaseTest(int release) {
    std::filesystem::copy(fmt::format("{}/tests/released/{}", SOURCE_DIR, release), path(""));
  }

  /// Against the released header, into plugin.so.
  bool build_plugin(const std::string& source) const {
    return shell("cc -shared -fPIC -I. " + source + " -o plugin.so -lm").status == 0;
  }

  std::vector<Record> stored(const std::string& name, const std::string& type) const {
    return Ran{0, read(name), ""}.records(type);
  }

  static void expect_counts(const Ran& ran, int status, int passed, int failed) {
    ASSERT_EQ(ran.status, status) << ran.error;
    EXPECT_EQ(ran.first("summary")["passed"], passed);
    EXPECT_EQ(ran.first("summary")["failed"], failed);
  }

  static void expect_digest(const std::string& text, const std::string& profile,
                            const std::string& digest) {
    const DrawnSample drawn(text, {profile_named(profile), 0}, 1);
    EXPECT_EQ(fmt::format("{:016x}", drawn.image.input_digest(0)), digest)
        << profile << " " << text;
  }

  void expect_report_to_keep(const std::string& name, const std::string& type, int passed,
                             int failed) const {
    const Ran ran = jsonl("report " + name);
    expect_counts(ran, failed > 0 ? 1 : 0, passed, failed);
    const std::vector<Record> before = stored(name, type);
    const std::vector<Record> after = ran.records(type);
    ASSERT_EQ(after.size(), before.size());
    for (size_t i = 0; i < before.size(); ++i) {
      for (const auto& [key, value] : before[i].items()) EXPECT_EQ(after[i].at(key), value) << key;
    }
    EXPECT_THAT(run("report " + name).out,
                HasSubstr(fmt::format("{} passed, {} failed", passed, failed)));
  }

  // In each release, records.jsonl is cases.txt with three failures.

  void expect_compare_to_see_a_mend(const std::string& right_backend) const {
    expect_pass("-b " + right_backend + " --cases cases.txt --seed 1 --report now.jsonl");
    const Ran mended = jsonl("compare records.jsonl now.jsonl");
    EXPECT_EQ(mended.status, 0) << mended.error;
    EXPECT_EQ(mended.records("change").size(), 3);
    for (const Record& change : mended.records("change")) EXPECT_EQ(change["change"], "mended");
    expect_counts(jsonl("compare now.jsonl records.jsonl"), 1, 0, 3);
  }

  void expect_rerun_to_repeat_the_failures() const {
    const Ran again = jsonl("--rerun records.jsonl");
    expect_counts(again, 1, 0, 3);
    std::vector<Record> before = stored("records.jsonl", "result");
    std::erase_if(before, [](const Record& result) { return result["status"] == "pass"; });
    const std::vector<Record> after = again.records("result");
    ASSERT_EQ(after.size(), before.size());
    for (size_t i = 0; i < after.size(); ++i) {
      for (const char* key : {"backend", "case", "data", "inputs", "kind"})
        EXPECT_EQ(after[i][key], before[i][key]);
    }
    expect_counts(jsonl("--rerun records.jsonl -b cpu"), 0, 3, 0);
  }

  void expect_its_plugin_to_pass() const {
    ASSERT_TRUE(build_plugin("soft_max_plugin.c"));
    const Ran ran = jsonl("-b plugin:./plugin.so -o SOFT_MAX --suite quick --seed 1");
    ASSERT_EQ(ran.status, 0) << ran.error;
    EXPECT_GT(ran.first("summary")["passed"], 0);
  }
};

}  // namespace test_ops
