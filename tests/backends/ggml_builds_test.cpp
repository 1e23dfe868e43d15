// Builds of ggml other than the packaged one, through mock_ggml.c.
#include "tests/backends/mock_ggml.hpp"

namespace test_ops {
namespace {

TEST_F(GgmlBuild, IsFoundUnderAnyVersionNumber) {
  install("libggml.so.3.1");
  EXPECT_EQ(mocking("", small_case).status, 0);
}

TEST_F(GgmlBuild, NeedsNoSearchPathForTheLibrariesBesideIt) {
  install();
  shell(
      "cc -shared -x c /dev/null -x none -o lib/libggml-mock.so.0 "
      "-Wl,-soname,libggml-mock.so.0,--no-as-needed,--disable-new-dtags,-rpath,$PWD/lib:'" +
      library_folder +
      "' lib/libreal.so.1 && "
      "cc -shared -x c /dev/null -x none -o lib/libggml.so -Wl,--no-as-needed "
      "lib/libggml-mock.so.0");
  const Ran ran = mocking("", small_case);
  EXPECT_EQ(ran.status, 0) << ran.error;
  EXPECT_THAT(details(ran).value("libraries", ""), HasSubstr("libggml-mock.so.0"));
}

TEST_F(GgmlBuild, MayKeepItsModulesInBin) {
  install();
  shell(
      "rm lib/libggml-*.so; cc -shared -x c /dev/null -o bin/libggml-module.so; echo > "
      "bin/libggml-cuda.so");
  const Ran ran = mocking("modules", small_case);
  EXPECT_EQ(ran.status, 0) << ran.error;
  EXPECT_THAT(details(ran).value("libraries", ""), HasSubstr("/bin/libggml-module.so"));
  EXPECT_THAT(details(ran).value("not loaded", ""), HasSubstr("libggml-cuda.so"));
  EXPECT_EQ(shell("MOCK=modules test-ops --ggml-dir bin -b CPU" + small_case).status, 0);
}

TEST_F(GgmlBuild, NeedsNoGpuLibraryToTestItsCpu) {
  shell(
      fmt::format("mkdir lib && cp '{}'/libggml-{{base,cpu}}.so* lib && echo >lib/libggml.so && "
                  "echo >lib/libggml-cuda.so",
                  library_folder));
  const Ran ran = mocking("", small_case);
  EXPECT_EQ(ran.status, 0) << ran.error;
  EXPECT_THAT(details(ran).value("libraries", ""), HasSubstr("/lib/libggml-cpu.so"));
}

TEST_F(GgmlBuild, TakesOneMoreBackendFromTheEnvironment) {
  write("extra.c",
        "void* ggml_backend_cpu_reg(void);\nvoid* ggml_backend_init(void) { return "
        "ggml_backend_cpu_reg(); }");
  shell(fmt::format("cc -shared -fPIC extra.c -o extra.so -L'{}' -lggml-cpu", library_folder));
  const std::string arguments = " test-ops -b CPU --output jsonl" + ggml + small_case;
  EXPECT_THAT(details(shell("GGML_BACKEND_PATH=$PWD/extra.so" + arguments)).value("libraries", ""),
              HasSubstr("/extra.so"));
  const Ran missing = shell("GGML_BACKEND_PATH=$PWD/none.so" + arguments);
  EXPECT_EQ(missing.status, 2);
  EXPECT_THAT(missing.error, HasSubstr("could not load"));
}

TEST_F(GgmlBuild, IsRefusedIfItsTensorsAreLaidOutOtherwise) {
  install();
  const Ran ran = mocking("more-sources", small_case);
  EXPECT_EQ(ran.status, 2);
  EXPECT_THAT(ran.error, HasSubstr("GGML_MAX_SRC"));
}

TEST_F(GgmlBuild, IsAskedForPrecision) {
  install();
  EXPECT_EQ(mocking("wants-f32", "--case 'MUL_MAT(prec=f32)'").status, 0);
  EXPECT_EQ(mocking("wants-f32", "--case 'MUL_MAT()'").status, 1);
}

TEST_F(GgmlBuild, KeepsItsWorkerAfterAnAssertionOnCuda) {
  install();
  const Ran ran = mocking("cuda-asserts", "-j 1 --case 'SQR()' --case 'NEG()'");
  EXPECT_EQ(ran.first("summary")["crashed"], 3);
  EXPECT_EQ(ran.first("summary")["passed"], 3);
  EXPECT_THAT(ran.records("result").at(2)["backend_output"], testing::EndsWith("abort 4"));
}

TEST_F(GgmlBuild, GetsAFreshWorkerAfterACudaError) {
  install();
  EXPECT_THAT(mocking("cuda-errs", "-j 1 --case 'SQR()'").records("result").at(2)["backend_output"],
              testing::EndsWith("abort 1: CUDA error"));
}

TEST_F(GgmlBuild, SpareWorkersChangeNoResultEvenIfTheDeviceTakesOneProcess) {
  install();
  for (const char* mock : {"large-gpu", "exclusive-gpu"}) {
    const Record summary =
        mocking(mock, "--case 'SQR()' --case 'NEG()' --case 'SQR(ne=[3,1,1,1])' --case 'ABS()'")
            .first("summary");
    EXPECT_EQ(summary["crashed"], 6) << mock;
    EXPECT_EQ(summary["passed"], 6) << mock;
  }
}

TEST_F(GgmlBuild, SpareWorkersTakeTheCasesOfAFatalFault) {
  install();
  shell(
      "for n in 1 2 3; do echo \"SQR(ne=[$n,2,1,1]) NEG(ne_a=[$n,2,1,1])\"; done | xargs -n 1 "
      ">cases.txt");
  const auto workers_of_the_others = [&](const char* mock, const char* fatal) {
    write("known.toml", fmt::format("[[known]]\nbackend = '*'\ncase = 'SQR(*'\nkind = 'crash'\n"
                                    "reason = 'it dies'\nfatal = {}",
                                    fatal));
    const Record summary =
        mocking(mock, "-j 1 --cases cases.txt --data exact --known known.toml").first("summary");
    EXPECT_EQ(summary["known"], 3) << mock << fatal;
    EXPECT_EQ(summary["passed"], 3) << mock << fatal;
    return std::stoi(shell("sort -u computed | wc -l; rm -f computed").out);
  };
  EXPECT_EQ(workers_of_the_others("large-gpu", "true"), 1);
  EXPECT_GT(workers_of_the_others("large-gpu", "false"), 1);
  workers_of_the_others("exclusive-gpu", "true");
}

TEST_F(GgmlBuild, IsCalibratedIfItKeepsEverythingInF16) {
  install();
  const std::string cases =
      " --seed 1 --case 'FILL(c=0.1)' --case 'CONT()' --case 'SOFTCAP()' --case "
      "'RMS_NORM_MUL_ADD()'"
      " --case 'MUL_MAT(type_a=q4_0,m=15,n=3,k=256)' --case 'MUL_MAT(type_a=q4_K,m=15,n=3,k=256)'"
      " --case 'MUL_MAT_VEC_FUSION(type=f16,with_bias=1)'";
  EXPECT_EQ(mocking("f16-device", cases).status, 1);
  EXPECT_EQ(mocking("f16-device", "calibrate" + cases).status, 0);
  EXPECT_EQ(mocking("f16-device", "--tolerances calibrated.toml" + cases).status, 0);
}

TEST_F(GgmlBuild, GetsPaddedMasksIfItIsOld) {
  install();
  const std::string cases =
      "--case 'FLASH_ATTN_EXT(hsk=64,hsv=64,nh=2,nr23=[2,3],kv=40,nb=3)' "
      "--case 'FLASH_ATTN_EXT(hsk=64,hsv=64,nh=1,kv=33,nb=65)'";
  EXPECT_TRUE(mocking("padded-masks", cases).first("summary").contains("changed_constructors"));
  // An old version is known by a function that it lacks.
  shell("sed -i s/from_buft_size/from_buft_none/g lib/libggml-base.so.1");
  EXPECT_EQ(mocking("padded-masks", cases).first("summary")["passed"], 6);
}

TEST_F(GgmlBuild, MayReorderItsWeightsOnce) {
  install();
  write("q8.toml", "[[rules]]\ncontract = 'q8'");
  const std::string arguments =
      " --tolerances q8.toml --case 'MUL_MAT(type_a=q4_0,m=15,n=1,k=256)'";
  EXPECT_EQ(mocking("reorders", "--repeat 2" + arguments).first("summary")["passed"], 3);
  EXPECT_EQ(mocking("reorders", "sweep --samples 600" + arguments).first("summary")["passed"], 600);
}

TEST_F(GgmlBuild, IsProbedForF16Sums) {
  install();
  const std::string product = "--case 'MUL_MAT(type_a=f16,m=16,n=3,k=1024)'";
  const Ran narrow = mocking("f16-sums", product);
  EXPECT_EQ(narrow.status, 0);
  EXPECT_EQ(narrow.first("result")["contract"], "f16-sums");
  EXPECT_THAT(details(narrow).value("probed", ""), HasSubstr("in f16"));
  EXPECT_NE(mocking("", product).first("result")["contract"], "f16-sums");
}

TEST_F(GgmlBuild, FindsTheScalesOfExpertsInABufferOfWeights) {
  install();
  EXPECT_EQ(
      mocking("fuses-scales", "--case 'MUL_MAT_VEC_FUSION(use_id=1,n_mats=4,with_lane_scale=1)'")
          .status,
      0);
}

}  // namespace
}  // namespace test_ops
