// The parameters, data and suite rules of the products and of attention.
#include "tests/drawn_sample.hpp"
#include "tests/program.hpp"

namespace test_ops {
namespace {

using Products = ProgramTest;

float largest_activation_of(const std::string& text, Profile profile) {
  const DrawnSample drawn(text, {profile, 0});
  const Tensor& tensor = drawn.sample.input(1);
  std::vector<float> row(tensor.shape[0]);
  float largest = 0;
  for (int64_t i = 0; i < tensor.rows(); ++i) {
    drawn.codecs.read_row(tensor, i, row);
    largest = std::max({largest, std::ranges::max(row), -std::ranges::min(row)});
  }
  return largest;
}

TEST_F(Products, ASliceOfACacheHasBatchesFurtherApart) {
  for (const char* text :
       {"MUL_MAT(type_a=f16,m=8,k=64,bs=[3,1],m_v=24)", "MUL_MAT_ID(type_a=f16,m=8,k=64,m_v=24)"}) {
    const Layout weights = graph_of(parse_case(text)).inputs[0]->layout;
    EXPECT_EQ(weights.shape[1], 8);
    EXPECT_EQ(weights.strides[2], 24 * 128);
    expect_pass(fmt::format("-b cpu --case '{}'", text));
  }
  expect_pass("-b cpu --case 'MUL_MAT(type_a=q4_0,m=5,k_v=64,bs=[3,2],per=[0,2,1,3],m_v=7)'");
  expect_refusal("-b cpu --case 'MUL_MAT(m=8,m_v=7)'", "m_v=7");
}

TEST_F(Products, OurKernelsTakeALaterKeyOnlyAtItsDefault) {
  for (const auto& [op, usual, other] : {std::array{"MUL_MAT", "prec=def", "prec=bf16"},
                                         {"MUL_MAT", "prec_src1=def", "prec_src1=q8"},
                                         {"MUL_MAT_ID", "skip=0", "skip=1"},
                                         {"MUL_MAT_ID", "ids_offset=0", "ids_offset=2"},
                                         {"MUL_MAT_ID", "o=1", "o=4"},
                                         {"FLASH_ATTN_EXT", "n_kv_max=0", "n_kv_max=64"}}) {
    EXPECT_EQ(case_text(parse_case(fmt::format("{}({})", op, usual))),
              case_text(parse_case(fmt::format("{}()", op))));
    const Record result = jsonl(fmt::format("-b cpu --case '{}({})'", op, other)).first("result");
    EXPECT_EQ(result["status"], "unsupported");
    EXPECT_THAT(result.value("reason", ""), HasSubstr(other));
  }
}

TEST_F(Products, OlderAndNewerLogsRunWhole) {
  write(
      "peer.log",
      "  "
      "MUL_MAT(type_a=f16,type_b=f32,m=5,n=2,k=32,bs=[2,1],nr=[1,1],per=[0,1,2,3],k_v=0,o=1,src_"
      "overlap=0,m_v=9,pad=0): FAIL\n"
      "  "
      "MUL_MAT_ID(type_a=q4_0,type_b=f32,n_mats=3,n_used=2,b=0,m=5,n=2,k=32,amax=1.000000,m_v=0,"
      "ids_offset=0): OK\n"
      "  MUL_MAT_ID(type_a=f32,type_b=f32,n_mats=3,n_used=2,b=0,m=5,n=2,k=32,o=1): OK\n"
      "  FLASH_ATTN_EXT(hsk=32,hsv=32,nh=1,kv=9,nb=2,kv_view=1,v_is_view_of_k=0,n_kv_max=0): OK\n");
  const Ran ran = jsonl("-b cpu --cases peer.log --data exact");
  EXPECT_EQ(ran.status, 0);
  EXPECT_EQ(ran.first("summary")["passed"], 4);
}

TEST_F(Products, ActivationsCanPassTheRangeOfF16) {
  EXPECT_GT(largest_activation_of("MUL_MAT(type_a=q8_0)", Profile::overflow), 65504);
  for (const Profile profile : {Profile::uniform, Profile::hard, Profile::extreme}) {
    const float largest = largest_activation_of("MUL_MAT_ID(amax=100000)", profile);
    EXPECT_TRUE(largest > 65504 && largest <= 100000) << largest;
  }
  expect_pass("-b cpu --suite quick --data overflow");
  const Ran narrowed = jsonl("-b faulty:f16-activations --data overflow --case 'MUL_MAT()'");
  EXPECT_EQ(narrowed.first("result")["kind"], "non-finite");
}

TEST_F(Products, TheDefaultSuiteHasTheShapesOfShippedBugs) {
  const std::string listed = run("list").out;
  for (const char* shape : {"bs=[128,1],per=[0,2,1,3]", "bs=[3,1],m_v=24)", "amax=100000",
                            "hsk=256,hsv=256,nh=1,nr23=[2,1],kv=256,nb=1,type_K=q4_0,type_V=q4_0"})
    EXPECT_NE(listed.find(shape), std::string::npos) << shape;
}

}  // namespace
}  // namespace test_ops
