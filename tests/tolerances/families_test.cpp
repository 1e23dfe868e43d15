// Which ops a rule reaches, and what a named approximation allows.
#include "tests/program.hpp"

namespace test_ops {

using Families = ProgramTest;

TEST_F(Families, ARuleReachesOnlyThoseThatItNames) {
  const auto contract_of = [&](const std::string& keys, const std::string& subject) {
    write("rules.toml", "version = 1\n[[rules]]\ncontract = 'bf16'\n" + keys);
    return jsonl("-b faulty:none --tolerances rules.toml --data exact --case '" + subject + "'")
        .first("result")["contract"];
  };
  EXPECT_EQ(contract_of("family = 'elementwise'", "SILU()"), "bf16");
  EXPECT_EQ(contract_of("family = 'elementwise'", "MUL_MAT()"), "f32");
  // A rule that names nothing keeps the meaning that it had when there were nine ops.
  EXPECT_EQ(contract_of("", "RMS_NORM()"), "bf16");
  EXPECT_EQ(contract_of("", "SILU()"), "f32");
  write("rules.toml", "[[rules]]\ncontract = 'f32'\nfamily = 'elementwis'");
  expect_refusal("-b cpu --tolerances rules.toml", "did you mean 'elementwise'?");
}

TEST_F(Families, AnApproximationPassesOnlyUnderItsName) {
  const std::vector<std::array<std::string, 3>> approximations = {
      {"gelu-from-table", "GELU", "f16-table"},
      {"elu-cancels", "ELU", "from-exp"},
      {"variance-cancels", "NORM", "one-pass-variance"}};
  for (const auto& [fault, op, contract] : approximations) {
    const std::string arguments = fmt::format("-b faulty:{} --seed 1 --case '{}()'", fault, op);
    EXPECT_EQ(run(arguments).status, 1) << fault;
    write("rules.toml", fmt::format("[[rules]]\nop = '{}'\ncontract = '{}'", op, contract));
    expect_pass(arguments + " --tolerances rules.toml");
  }
}

TEST_F(Families, ARunSelectsOnlyTheOpsThatItsBackendLists) {
  const Ran ran = jsonl("-b cpu --suite quick --data exact -o SILU,ARGMAX");
  for (const Record& result : ran.records("result")) EXPECT_EQ(result["op"], "ARGMAX");
  EXPECT_EQ(run("-b cpu --case 'SILU()'").status, 3);
}

}  // namespace test_ops
