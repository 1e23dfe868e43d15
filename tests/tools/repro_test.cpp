#include "tests/program.hpp"

namespace test_ops {

class Repro : public GgmlTest {
 protected:
  /// Writes repro.c and builds it by the line in its bug report. Returns what that line did.
  Ran reproduce(const std::string& arguments, const std::string& fault = "none",
                const std::string& backend = "CPU") const {
    const Ran written = shell(with_fault(fault) + "test-ops repro --seed 1 -b " + backend + ggml +
                              arguments + " >bug.md");
    EXPECT_EQ(written.status, 0) << written.error;
    EXPECT_THAT(read("repro.c"), Not(HasSubstr("test_ops")));
    return shell("eval \"$(grep -m1 '^cc ' bug.md | sed 's/^cc /cc -Wall -Werror /')\"");
  }

  /// The fault is one of wrong_kernels.c, so ggml without it is the mended one.
  void expect_to_tell_a_mend(const std::string& arguments, const std::string& fault) const {
    const Ran mended = reproduce(arguments, fault);
    EXPECT_EQ(mended.status, 0) << fault << mended.out << mended.error;
    const Ran faulty = shell(with_fault(fault) + "./repro");
    EXPECT_EQ(faulty.status, 1) << fault << faulty.out;
    EXPECT_THAT(faulty.out + faulty.error, HasSubstr("the fault is there"));
  }

  int64_t lines() const { return std::ranges::count(read("repro.c"), '\n'); }
};

TEST_F(Repro, ShowsFaultsOfGgmlWithGgmlAlone) {
  for (const char* arguments :
       {"--case 'COUNT_EQUAL(type=i32,ne=[4,5,2,1])'", "--case 'MUL_MAT_ID(type_b=f16)'",
        "--case 'MUL_MAT(type_a=q5_1,m=16,n=1,k=256)' --data extreme"}) {
    const Ran ran = reproduce(arguments);
    EXPECT_EQ(ran.status, 1) << arguments << ran.error;
    EXPECT_THAT(ran.out + ran.error, HasSubstr("the fault is there")) << arguments;
    EXPECT_LT(lines(), 120) << arguments;
  }
  EXPECT_THAT(read("bug.md"),
              testing::AllOf(HasSubstr("# MUL_MAT gives a NaN or an infinity"),
                             HasSubstr("ggml:     1.0.0"), HasSubstr("device:   ggml:CPU"),
                             HasSubstr(read("repro.c"))));
}

TEST_F(Repro, ShowsFaultsOfTheTensorParallelDevice) {
  for (const char* graph :
       {"w=q4_K[256,3],x=f32[256,2],y=mul_mat[w,x]",
        "x=f32[64],w=f32[64,4],u=mul_mat[w,x],f=f32[1],y=mul[u,f],other=neg[u]",
        "x=f32[64],w=f32[64,4],u=mul_mat[w,x],s=f32[4],other=neg[s],f=f32[1],y=mul[u,f]"}) {
    const Ran ran = reproduce(fmt::format("--no-shrink --case 'GRAPH({})'", graph), "none",
                              "CPU+CPU,parallel=tensor");
    EXPECT_EQ(ran.status, 1) << graph << ran.error;
    EXPECT_THAT(ran.out + ran.error, HasSubstr("the fault is there")) << graph;
  }
  const Ran mended = reproduce(
      "--case "
      "'GRAPH(x=f32[32,2],a=f32[32,64],b=f32[32,64],g=mul_mat[a,x],u=mul_mat[b,x],y=swiglu[g,u])' "
      "--no-shrink",
      "tail", "CPU+CPU,parallel=tensor");
  EXPECT_EQ(mended.status, 0) << mended.out << mended.error;
}

TEST_F(Repro, StagesATensorAsTheCaseDoes) {
  expect_to_tell_a_mend("--no-shrink --case 'SWIGLU(ne_a=[100,5,1,1],split,memory=written)'",
                        "tail");
  EXPECT_THAT(read("repro.c"), HasSubstr("ggml_repeat_4d("));
  // A fault of ggml's. The program needs less room for f16 than for f32.
  const Ran far = reproduce(
      "--no-shrink --case "
      "'CONV_2D_DW(type_kernel=f16,ne_input=[9,9,1,1],ne_kernel=[3,9,1,1],memory=far)'");
  EXPECT_EQ(far.status, 1) << far.out << far.error;
  EXPECT_THAT(read("repro.c"), HasSubstr("spread("));
}

TEST_F(Repro, ExitsZeroOnceTheFaultIsMended) {
  for (const char* fault : {"tail", "nan", "stray", "crash"})
    expect_to_tell_a_mend("--case 'SWIGLU(ne_a=[100,5,1,1],split)'", fault);
}

TEST_F(Repro, ShowsARaceWhereverItStrikes) {
  expect_to_tell_a_mend("--no-shrink --repeat 10 --case 'SWIGLU(ne_a=[100,1,1,1],split)'", "race");
  const Ran elsewhere = shell(with_fault("race-elsewhere") + "./repro");
  EXPECT_EQ(elsewhere.status, 1);
  EXPECT_THAT(elsewhere.out, HasSubstr("output 99: "));
  EXPECT_EQ(shell(with_fault("last-bit") + "./repro").status, 0);
}

TEST_F(Repro, ChecksOnlyTheByteThatWasWronglyWritten) {
  // The first lies among an input's values, and the second shares a word with the output.
  expect_to_tell_a_mend("--no-shrink --case 'SWIGLU(ne_a=[4,2,1,1],v=1,split)'", "input-gap");
  expect_to_tell_a_mend("--case 'CPY(type_dst=q8_0,ne=[32,1,1,1])'", "stray-byte");
}

TEST_F(Repro, TakesGraphsAndSequencesWhole) {
  for (const char* graph : {"GRAPH(x=f32[64,5],w=f32[64],n=rms_norm[x],y=mul[n,w],memory=reused)",
                            "GRAPH(x=f32[64,5->7],w=f32[64],n=rms_norm[x],y=mul[n,w])"}) {
    expect_to_tell_a_mend(fmt::format("--no-shrink --case '{}'", graph), "fused");
    EXPECT_THAT(read("repro.c"), testing::AllOf(HasSubstr("ggml_rms_norm("), HasSubstr("{64, 5")));
  }
}

TEST_F(Repro, KeepsAPathAsText) {
  EXPECT_EQ(reproduce("--case 'COUNT_EQUAL(type=i32,ne=[4,5,2,1])' --write repro.c").status, 1);
  EXPECT_EQ(
      reproduce(R"(--case 'COUNT_EQUAL(type=i32,ne=[4,5,2,1])' --write 'a b;$(x)`.c')").status, 1);
}

using OldRepro = OldGgmlTest;

TEST_F(OldRepro, RunsWithLibrariesThatHaveNoSearchPath) {
  const Ran ran = shell(fmt::format(
      "mkdir lib && ln -s '{0}/../include' . && ln -s '{0}'/*.so* lib && rm lib/libggml.so* && "
      "sed 's|\\$ORIGIN|/absent|g' '{0}/libggml.so.0' >lib/libggml.so.0 && "
      "ln -s libggml.so.0 lib/libggml.so && "
      "test-ops repro --ggml-dir lib -b CPU --case 'MUL_MAT_ID(type_b=f16)' >bug.md && "
      "eval \"$(grep -m1 '^cc ' bug.md)\"",
      library_folder));
  EXPECT_EQ(ran.status, 1) << ran.error;
  EXPECT_THAT(ran.out + ran.error, HasSubstr("the fault is there"));
}

TEST_F(Repro, SaysWhyItWritesNothing) {
  const Ran passing = run("repro -b CPU" + ggml + small_case);
  EXPECT_EQ(passing.status, 3);
  EXPECT_THAT(passing.error, HasSubstr("no sample fails"));
  EXPECT_FALSE(std::filesystem::exists(path("repro.c")));
  expect_refusal("repro -b CPU" + ggml, "needs a failing case");
  expect_refusal("repro -b cpu" + small_case, "needs --ggml-dir");
}

}  // namespace test_ops
