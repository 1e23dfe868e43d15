#include "backends/launches/kernel_names.hpp"

#include "backends/launches/cupti_api.hpp"
#include "tests/program.hpp"

#if __has_include(<cupti_callbacks.h>)
#include <cupti_callbacks.h>

static_assert(test_ops::cupti::success == CUPTI_SUCCESS);
static_assert(test_ops::cupti::driver_domain == CUPTI_CB_DOMAIN_DRIVER_API);
static_assert(test_ops::cupti::runtime_domain == CUPTI_CB_DOMAIN_RUNTIME_API);
static_assert(test_ops::cupti::on_entry == CUPTI_API_ENTER);
static_assert(offsetof(test_ops::cupti::CallbackData, symbol_name) ==
              offsetof(CUpti_CallbackData, symbolName));
#endif

namespace test_ops {
namespace {

using testing::ElementsAre;

TEST(KernelNames, ReadAsInTheSource) {
  std::vector<std::string> types(13);
  types[12] = "q4_K";
  EXPECT_THAT(kernel_names({"_ZL9mul_mat_qIL9ggml_type12ELi32ELb0EEvPKcPf",
                            "_ZL9mul_mat_qIL9ggml_type99ELi8ELb1EEvPKcPf",
                            "_ZL11k_bin_bcastIXadL_ZL6op_addffEEfEvPKT0_",
                            "_ZN12_GLOBAL__N_15scaleEPf", "sm90_gemm", "f"},
                           types),
              ElementsAre("f", "k_bin_bcast<&(op_add(float,float)),float>",
                          "mul_mat_q<(ggml_type)99,8,true>", "mul_mat_q<q4_K,32,false>", "scale",
                          "sm90_gemm"));
  EXPECT_THAT(kernel_names({"_Z1fIXadL_ZN15_INTERNAL_ab_cu3addEffEEEvv"}, {}),
              ElementsAre("f<&add>"));
  EXPECT_THAT(template_arguments("f<&(g(int,int)),h<1,2>,3>"),
              ElementsAre("&(g(int,int))", "h<1,2>", "3"));
  EXPECT_THAT(kernel_patterns("f<&(g(int,int)),2>"),
              ElementsAre("f<&(g(int,int)),2>", "f<&(g(int,int)),...>", "f<...>"));
}

class LaunchedKernels : public ProgramTest {
 protected:
  Ran launching(const std::string& modes, const std::string& command) const {
    std::string cases;
    for (const int length : {8, 32, 33, 34, 64, 65})
      cases += fmt::format(" --case 'SOFT_MAX(ne=[{},3,1,1])'", length);
    return shell(
        fmt::format("MODE=launches,{1} LD_LIBRARY_PATH='{0}/tests/mock-cupti' test-ops {2} -b "
                    "'plugin:{0}/tests/libunruly.so' {3}",
                    PROGRAM_DIR, modes, command, cases));
  }
};

TEST_F(LaunchedKernels, PickTheCasesAndGoIntoTheRecords) {
  const std::vector<Record> results =
      launching("", "--kernel 'max<64,true' --data exact --output jsonl").records("result");
  ASSERT_EQ(results.size(), 2);
  EXPECT_THAT(results[1]["case"], HasSubstr("[65,3,1,1]"));
  EXPECT_EQ(results[1]["kernels"], Json({"prepare", "soft_max<64,true>"}));
  EXPECT_EQ(launching("", "--kernel mul_mat").status, 3);
}

TEST_F(LaunchedKernels, AFindingNamesTheKernel) {
  EXPECT_THAT(launching("wrong", "--kernel .").out,
              HasSubstr("only in soft_max<64,...>; 2 cases passed with it"));
}

TEST_F(LaunchedKernels, ACaseThatDiesMayHaveLaunchedAnything) {
  const Ran ran = launching("aborts", "list --kernel 'max<32'");
  EXPECT_EQ(std::ranges::count(ran.out, '\n'), 3);
  EXPECT_THAT(ran.out, HasSubstr("[33,3,1,1]"));
}

TEST_F(LaunchedKernels, CoverageListsTheKernelsThatNoCaseLaunched) {
  const std::string shown = launching("", "coverage -p 'ne=.(8|33),'").out;
  EXPECT_THAT(shown, HasSubstr("none did:\n  soft_max<64,false>\n"));
  EXPECT_THAT(shown, HasSubstr("launched 2 of 2 kernel templates, and 3 of 4 instances"));
}

TEST_F(LaunchedKernels, SaysWhyThereAreNoNames) {
  expect_refusal("-b cpu --kernel '('", "--kernel '(' is not a valid regex");
  const Ran ran =
      shell(fmt::format("LD_LIBRARY_PATH='{}/tests/mock-cupti' test-ops -b cpu --kernel . {}",
                        PROGRAM_DIR, small_case));
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.error, HasSubstr("no case launched a CUDA kernel on cpu"));
}

}  // namespace
}  // namespace test_ops
