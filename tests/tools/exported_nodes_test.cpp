// --test-file on what ggml 1.0 puts into nodes.
#include <ggml.h>

#include "tests/program.hpp"

namespace test_ops {
namespace {

class ExportedNodes : public GgmlTest {
 protected:
  /// Beside a sum, so that the file always has a case.
  Ran listed(ggml_op op, const std::string& words, const std::string& sources) const {
    const std::string row = " 0 8 1 1 1 4 32 32 32";
    write("graph.txt", fmt::format("{} 0 8 1 1 1 0 2{}{} sum\n{} 0 1 1 1 1 {} {} node\n",
                                   +GGML_OP_ADD, row, row, +op, words, sources));
    return jsonl("list --test-file graph.txt" + ggml);
  }

  void expect_left_out(const Ran& ran, const std::string& reason) const {
    EXPECT_EQ(ran.records("case").size(), 1) << ran.out << ran.error;
    EXPECT_THAT(ran.first("run")["notes"].dump(), HasSubstr(reason));
  }
};

TEST_F(ExportedNodes, AnUnknownWordLeavesTheNodeOut) {
  const std::string factors = "2 1 64 8 1 1 2 128 1024 1024 0 64 4 1 1 4 256 1024 1024";
  const Ran hinted = listed(GGML_OP_MUL_MAT, "4 15 0 0 30", factors);
  EXPECT_EQ(hinted.records("case").size(), 2);
  EXPECT_THAT(hinted.out, HasSubstr("prec=bf16,prec_src1=q8"));
  EXPECT_THAT(listed(GGML_OP_MUL_MAT, "2 0 1", factors).first("run")["notes"].dump(),
              HasSubstr("the hints of line 2"));
  expect_left_out(listed(GGML_OP_MUL_MAT, "1 25", factors), "op_params[0]");

  // The reals are 10000, 1, 0, 1, 1 and 1.
  const std::string reals = " 0 1176256512 1065353216 0 1065353216 1065353216 1065353216";
  const std::string turned = "2 0 8 1 1 1 4 32 32 32 26 1 1 1 1 4 4 4 4";
  EXPECT_EQ(listed(GGML_OP_ROPE, "11 0 8 0 0" + reals, turned).records("case").size(), 2);
  EXPECT_THAT(listed(GGML_OP_ROPE, "11 0 8 0 1" + reals, turned).out, HasSubstr("truncate=0"));
  expect_left_out(listed(GGML_OP_ROPE, "11 0 8 0 2" + reals, turned), "op_params[3]");
}

TEST_F(ExportedNodes, AListOfRowsIsNotTakenForSinks) {
  const std::string cache = " 1 32 8 1 1 2 64 512 512";
  const std::string plain = " 0 32 1 1 1 4 128 128 128" + cache + cache + " 1 8 1 1 1 2 16 16 16";
  const auto attention = [&](const std::string& words, const std::string& sources) {
    return listed(GGML_OP_FLASH_ATTN_EXT, words, sources);
  };
  EXPECT_EQ(attention("4 1065353216 0 0 10", "4" + plain).records("case").size(), 2);
  EXPECT_THAT(attention("4 1065353216 0 0 10", "5" + plain + " 26 8 1 1 1 4 32 32 32").out,
              HasSubstr("n_cells=8"));
  EXPECT_THAT(attention("5 1065353216 0 0 10 4", "4" + plain).out, HasSubstr("n_kv_max=4"));
  expect_left_out(attention("6 1065353216 0 0 10 0 1", "4" + plain), "op_params[5]");
}

TEST_F(ExportedNodes, TheOpNumbersOfAnotherVersionAreRefused) {
  for (const int shift : {-1, 1}) {
    const Ran ran = listed(static_cast<ggml_op>(GGML_OP_MUL_MAT + shift), "0",
                           "2 0 8 1 1 1 4 32 32 32 0 8 1 1 1 4 32 32 32");
    EXPECT_EQ(ran.status, 2);
    EXPECT_THAT(ran.error, HasSubstr("the version that wrote the file"));
  }
}

}  // namespace
}  // namespace test_ops
