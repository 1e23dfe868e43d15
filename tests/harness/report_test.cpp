#include <pugixml.hpp>

#include "tests/browser.hpp"
#include "tests/program.hpp"

namespace test_ops {

class Reporting : public ProgramTest {
 protected:
  static std::vector<Record> without_timings(std::vector<Record> records) {
    records.front().erase("started");
    for (Record& record : records) record.erase("seconds");
    return records;
  }

  void expect_shards_to_merge(const std::string& arguments) const {
    const Ran whole = jsonl(arguments);
    shell("parallel -q test-ops " + arguments + " --shard {}/4 --report {}.jsonl ::: 1 2 3 4");
    const Ran merged = jsonl("report 3.jsonl 1.jsonl 4.jsonl 2.jsonl");
    EXPECT_EQ(merged.status, whole.status) << merged.error;
    EXPECT_EQ(without_timings(merged.records()), without_timings(whole.records()));
  }

  /// A run whose one result has text that means something in every format.
  void write_hostile_records() const {
    std::vector<Record> records =
        jsonl("-b faulty:f16-exp --case 'SOFT_MAX()' --data uniform").records();
    records[1]["reason"] = hostile;
    write("r.jsonl",
          fmt::format("{}\n{}\n{}\n", records[0].dump(), records[1].dump(), records[2].dump()));
  }

  const std::string hostile = "=1+1\"'); DROP TABLE x;-- </script><img src=x> ]]> | `";
};
using LongReporting = Reporting;

TEST_F(Reporting, FourShardsEqualOneRun) {
  expect_shards_to_merge(
      "-b faulty:finite-mask -b cpu -o SOFT_MAX -p 'ne=.33,' --suite quick --seed 5");
  expect_shards_to_merge(
      "sweep -b cpu --seed 5 --samples 203 --threshold 1e-4 --data uniform,hard" + small_case);
}

TEST_F(Reporting, RefusesShardsThatDoNotMakeOneRun) {
  shell(R"(shard() { test-ops -b cpu -o COUNT_EQUAL --suite quick --output jsonl "$@"; }
    shard --seed 1 --shard 1/2 >1.jsonl; shard --seed 1 --shard 2/2 >2.jsonl
    shard --seed 2 --shard 2/2 >seed.jsonl; shard --seed 1 --shard 2/2 --data hard >data.jsonl
    head -n -1 2.jsonl >cut.jsonl; head -c -9 2.jsonl >torn.jsonl; sed 2d 2.jsonl >gap.jsonl)");
  expect_pass("report 1.jsonl 2.jsonl");
  expect_refusal("report 1.jsonl", "shard 2/2 is missing");
  expect_refusal("report 1.jsonl 2.jsonl 1.jsonl", "shard 1/2 is repeated");
  expect_refusal("report 1.jsonl seed.jsonl", "the seeds differ");
  expect_refusal("report 1.jsonl data.jsonl", "not shards of one run");
  expect_refusal("report 1.jsonl cut.jsonl", "cut off");
  expect_refusal("report 1.jsonl torn.jsonl", "cut off");
  expect_refusal("report 1.jsonl gap.jsonl", "its summary counts");
}

TEST_F(Reporting, TextStaysText) {
  write_hostile_records();
  EXPECT_EQ(run("report r.jsonl --report r.xml --report r.csv --report r.sql --report r.md").status,
            1);
  pugi::xml_document junit;
  ASSERT_TRUE(junit.load_file(path("r.xml").c_str()));
  EXPECT_EQ(junit.select_node("//failure").node().attribute("message").value(), hostile);
  EXPECT_EQ(
      shell("sqlite3 db <r.sql && sqlite3 db 'SELECT error_message FROM test_backend_ops'").out,
      hostile + "\n");
  EXPECT_EQ(shell("sqlite3 :memory: '.import --csv r.csv t' 'SELECT error_message FROM t'").out,
            "'" + hostile + "\n");
  EXPECT_TRUE(read("r.csv").starts_with(
      R"("backend_name","op_name","op_params","test_mode","supported","error_message","backend_reg_name",)"));
  EXPECT_THAT(read("r.md"), HasSubstr("\n      " + hostile + "\n"));
}

TEST_F(Reporting, ReplayLinesSurviveTheShell) {
  write("it's $HOME.toml", "[[rules]]\nthreshold = 0");
  const Record result =
      shell(
          R"(GGML_X='a b;' test-ops -b cpu --tolerances "it's \$HOME.toml" --reference f64 --output jsonl)" +
          small_case)
          .first("result");
  const Ran again = shell(result["replay"].get<std::string>() + " --output jsonl");
  EXPECT_EQ(without_timings({again.first("result")}), without_timings({result}));
  EXPECT_EQ(again.first("run")["environment"]["GGML_X"], "a b;");
}

TEST_F(LongReporting, TheHtmlPageDrawsItselfInABrowser) {
  Browser browser(path("profile"));
  int pages = 0;
  const auto page_of = [&](const std::string& arguments) -> std::string {
    const std::string name = fmt::format("{}.html", ++pages);
    run(arguments + " --report " + name);
    browser.open(path(name));
    return browser.await(fmt::format("location.href.endsWith('{}') && main.innerHTML", name));
  };
  write_hostile_records();
  const std::string failure = page_of("report r.jsonl");
  EXPECT_THAT(failure, HasSubstr("&lt;/script&gt;&lt;img src=x&gt;"));
  EXPECT_THAT(failure, HasSubstr("aria-label=\"error map\""));
  EXPECT_THAT(
      page_of("sweep -b cpu --seed 1 --samples 5000" + small_case),
      testing::AllOf(HasSubstr("<polyline"), HasSubstr("fails 1 run in"), Not(HasSubstr("NaN"))));
  EXPECT_THAT(page_of("perf -b cpu" + small_case), HasSubstr("GFLOP/s"));
}

TEST_F(LongReporting, AUserFiltersOpensAFindingAndCopiesItsReplayLine) {
  run("-b faulty:finite-mask -b faulty:row-tile-clamp -b cpu "
      "--case 'SILU()' --case 'MUL_MAT(type_a=q6_K,m=129,n=9,k=256)' --case 'SOFT_MAX(mask=1)' "
      "--seed 5 --report r.html");
  Browser browser(path("profile"));
  browser.open(path("r.html"));
  EXPECT_THAT(browser.text("main"),
              testing::ContainsRegex("What is wrong.*What was not tested.*Ops and backends"));
  EXPECT_EQ(browser.await("document.querySelectorAll('.finding').length"), 2);

  browser.type("#search", "q6_k");
  browser.await("document.querySelectorAll('.finding').length == 1");
  EXPECT_THAT(browser.text(".matrix"),
              testing::AllOf(HasSubstr("MUL_MAT"), Not(HasSubstr("SILU"))));
  EXPECT_THAT(browser.text(".finding"), Not(HasSubstr("expected")));
  browser.click(".finding summary");
  EXPECT_THAT(browser.text(".finding"), HasSubstr("expected"));
  browser.click(".finding button");
  const Ran replayed = shell(browser.await("navigator.clipboard.readText()"));
  EXPECT_EQ(replayed.status, 1);
  EXPECT_THAT(replayed.out, HasSubstr("faulty:row-tile-clamp  MUL_MAT(type_a=q6_K"));

  browser.type("#search", "silu");
  browser.click(".matrix button.unjudged");
  EXPECT_THAT(browser.text(".opened"),
              testing::AllOf(HasSubstr("SILU("), HasSubstr("unsupported")));
}

}  // namespace test_ops
