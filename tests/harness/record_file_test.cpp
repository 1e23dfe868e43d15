// Records that were cut off, edited or mixed, and reports under hard conditions.

#include <pugixml.hpp>

#include "tests/program.hpp"

namespace test_ops {

class StoredRecords : public ProgramTest {
 protected:
  void write_failing_run() const {
    run("-b faulty:f16-exp --case 'SOFT_MAX()' --data uniform --seed 1 --report r.jsonl" +
        small_case);
  }

  /// A copy of the example plugin. Two builds differ only in a string that nothing prints.
  void build_plugin(const std::string& name, int build) const {
    const Ran ran = shell(fmt::format(
        R"(echo 'const char build[] = "{0}";' >build.c; mkdir -p test_ops
        cp '{1}/backends/plugin/test_ops_plugin.h' .; cp test_ops_plugin.h test_ops
        cc -shared -fPIC -I. '{1}/examples/soft_max_plugin.c' build.c -lm -o {2})",
        build, SOURCE_DIR, name));
    ASSERT_EQ(ran.status, 0) << ran.error;
  }

  pugi::xml_document junit(const std::string& name) const {
    pugi::xml_document document;
    EXPECT_TRUE(document.load_file(path(name).c_str()));
    return document;
  }
};

TEST_F(StoredRecords, EveryReaderRefusesThemCutOff) {
  write_failing_run();
  shell(
      "head -n -1 r.jsonl >cut.jsonl; sed 2d r.jsonl >gap.jsonl; cat cut.jsonl r.jsonl >two.jsonl");
  for (const std::string reader :
       {"report ", "compare r.jsonl ", "--rerun ", "-b faulty:f16-exp --baseline "}) {
    expect_refusal(reader + "cut.jsonl", "cut off");
    expect_refusal(reader + "two.jsonl", "cut off");
    expect_refusal(reader + "gap.jsonl", "its summary counts");
  }
}

TEST_F(StoredRecords, AnEditDoesNotTurnThemGreen) {
  write_failing_run();
  shell(R"(sed 's/"status":"fail"/"status":"pass"/' r.jsonl >edited.jsonl)");
  expect_refusal("report edited.jsonl", "was edited");
  write("none.jsonl", R"({"type":"run","schema":1,"seed":"0x1"})"
                      "\n"
                      R"({"type":"summary"})");
  EXPECT_EQ(run("report none.jsonl").status, 3);
}

TEST_F(StoredRecords, DeepNestingIsRefused) {
  write("deep.jsonl", R"({"type":"run","x":)" + std::string(200'000, '[') +
                          std::string(200'000, ']') + R"(,"schema":1,"seed":"0x1"})");
  expect_refusal("report deep.jsonl --output jsonl", "deep.jsonl:1: the record is nested");
}

TEST_F(StoredRecords, ShardsMustHaveTestedOneBuild) {
  const auto shard = [&](const std::string& environment, int part, const std::string& name) {
    shell(
        fmt::format("{} test-ops -b 'plugin:./my lib.so' --case 'SOFT_MAX()' --case "
                    "'SOFT_MAX(scale=2)' --seed 1 --shard {}/2 --report {}.jsonl",
                    environment, part, name));
  };
  build_plugin("'my lib.so'", 1);
  shard("", 1, "first");
  shard("GGML_VK_VISIBLE_DEVICES=1", 2, "second");
  shard("GGML_CUDA_FORCE_MMQ=1", 2, "forced");
  build_plugin("'my lib.so'", 2);
  shard("", 2, "rebuilt");
  shell(R"(sed '1s/"description":"/&other /' second.jsonl >device.jsonl
    sed '1s/,"digest":"[0-9a-f]*"//' second.jsonl >old.jsonl)");
  expect_pass("report first.jsonl second.jsonl");
  expect_pass("report first.jsonl old.jsonl");
  expect_refusal("report first.jsonl rebuilt.jsonl", "the digest of plugin:");
  expect_refusal("report first.jsonl device.jsonl", "the description of plugin:");
  expect_refusal("report first.jsonl forced.jsonl", "the GGML_* environment");
}

TEST_F(StoredRecords, JunitHasTimesAndOnlyWhatXmlAllows) {
  std::vector<Record> records =
      jsonl("-b faulty:f16-exp --case 'SOFT_MAX()' --data uniform --samples 2").records();
  records[1].update({{"reason", "a\uFFFEz\uFFFF\x01\u009B"}, {"seconds", 0.25}});
  records[2].erase("seconds");
  std::string text;
  for (const Record& record : records) text += record.dump() + "\n";
  write("r.jsonl", text);
  run("report r.jsonl --report r.xml");
  const pugi::xml_document document = junit("r.xml");
  const auto attribute = [&](const char* query) { return document.select_node(query).attribute(); };
  EXPECT_STREQ(attribute("//failure/@message").value(), R"(a\ufffez\uffff\x01\u009b)");
  EXPECT_EQ(attribute("//testcase[1]/@time").as_double(-1), 0.25);
  EXPECT_EQ(attribute("//testcase[2]/@time").as_double(-1), 0);
  EXPECT_EQ(attribute("//testsuite/@time").as_double(-1), 0.25);
}

TEST_F(StoredRecords, APathThatIsNotUtf8KeepsItsRunAndItsReplay) {
  build_plugin(R"($'caf\xe9.so')", 1);
  write("caf\xe9.toml", "[[known]]\nbackend = '*'\ncase = '*'\nkind = 'crash'\nreason = 'x'\n");
  const Ran ran = jsonl(
      R"(-b $'plugin:./caf\xe9.so' --known $'caf\xe9.toml' --case 'SOFT_MAX()' --report $'\xff.xml')");
  EXPECT_EQ(ran.status, 0) << ran.error;
  EXPECT_EQ(junit("\xff.xml").select_nodes("//testcase").size(), 3U);
  EXPECT_EQ(shell(ran.first("result")["replay"].get<std::string>()).status, 0);
}

TEST_F(StoredRecords, AClosedPipeLeavesWholeReports) {
  const auto into_closed_pipe = [&](const std::string& arguments) {
    return shell("trap '' PIPE; test-ops " + arguments + " | head -c 1; exit ${PIPESTATUS[0]}");
  };
  // Both print more than a pipe holds.
  const std::string many = "-b cpu --case 'ARGMAX()' --data uniform --samples 1500 ";
  EXPECT_EQ(into_closed_pipe(many + "-v --report r.xml --report r.jsonl").status, 2);
  EXPECT_THAT(junit("r.xml").select_node("//error/@message").attribute().value(),
              HasSubstr("cannot write standard output"));
  EXPECT_EQ(run("report r.jsonl").status, 1);
  expect_pass(many + "--report whole.jsonl");
  EXPECT_EQ(into_closed_pipe("report whole.jsonl -v --report copy.jsonl").status, 2);
  EXPECT_EQ(read("copy.jsonl"), read("whole.jsonl"));
}

}  // namespace test_ops
