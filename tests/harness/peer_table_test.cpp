#include "ops/cases/case_text.hpp"
#include "tests/program.hpp"

namespace test_ops {

using PeerTables = GgmlTest;
using PeerDatabase = ProgramTest;

TEST_F(PeerTables, SupportIsSpelledAsThePeerDoes) {
  const auto row = [](const std::string& text, const std::string& answer) {
    return fmt::format(R"("CPU","SOFT_MAX","{}","support",{},"CPU")"
                       "\n",
                       peer_parameters(parse_case(text)), answer);
  };
  EXPECT_EQ(
      run("support -b CPU --case 'SOFT_MAX()' --case 'SOFT_MAX(type=f16)' --output peer-csv" + ggml)
          .out,
      R"("backend_name","op_name","op_params","test_mode","supported","error_message","backend_reg_name")"
      "\n" +
          row("SOFT_MAX()", R"("1","yes")") + row("SOFT_MAX(type=f16)", R"("0","no")"));
}

TEST_F(PeerDatabase, TakesOneRowForEachCase) {
  write("peer.sql",
        "CREATE TABLE test_backend_ops (test_time TEXT, build_commit TEXT, backend_name TEXT, "
        "op_name TEXT, op_params TEXT, test_mode TEXT, supported INTEGER, passed INTEGER, "
        "error_message TEXT, time_us REAL, flops REAL, bandwidth_gb_s REAL, memory_kb INTEGER, "
        "n_runs INTEGER, device_description TEXT, backend_reg_name TEXT);");
  const Ran ran = shell(
      "sqlite3 db <peer.sql\n"
      "test-ops -b faulty:f16-exp --case 'SOFT_MAX()' --case 'SOFT_MAX(type=f16)' --seed 1 "
      "--samples 2 --output peer-sql" +
      small_case +
      "| sqlite3 db\n"
      "test-ops perf -b cpu --case 'ARGMAX()' --output peer-sql" +
      small_case +
      "| sqlite3 db\n"
      "sqlite3 db 'SELECT op_name, test_mode, supported, passed, error_message, time_us > 0, "
      "flops > 0, bandwidth_gb_s > 0 FROM test_backend_ops'");
  EXPECT_EQ(ran.out,
            "SOFT_MAX|test|1|0|test failed|0|0|0\nSOFT_MAX|test|0|0|not supported|0|0|0\n"
            "MUL_MAT|test|1|1||0|0|0\nARGMAX|perf|1|1||1|0|1\nMUL_MAT|perf|1|1||1|1|0\n")
      << ran.error;
}

}  // namespace test_ops
