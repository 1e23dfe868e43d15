// What users' builds do: fused graphs in shared memory, repacked weights and several threads.
#include <set>

#include "tests/program.hpp"

namespace test_ops {

using GgmlGraphs = GgmlTest;

TEST_F(GgmlGraphs, PassInSeparateAndReusedMemoryAndInSequence) {
  for (const char* script :
       {"x=f32[67,5],w=f32[67],n=rms_norm[x],y=mul[n,w],z=add[y,n]",
        "x=f32[67,5],y=scale[x,scale=2->3]",
        "x=f32[64,3->5],w=q8_0->q4_0[64,7],u=mul_mat[w,x],y=silu[u]",
        "c=f16[80,9,3],w=view[c,at=[8,2],ne=[64,5,3]],x=f32[64,1,3],i=i32[2,3],y=mul_mat_id[w,x,i]",
        "x=f32[67,5],a=relu[x],b=silu[x,inplace=1],y=add[a,b]",
        "x=f32[67,5],a=neg[x],b=sqr[a],c=tanh[a,inplace=1]",
        "x=f32[9,5],t=f32[4,9],a=tanh[x],i=argmax[a],y=get_rows[t,i]",
        ("q=f32[8,2],g=f32[1,2],b=f32[1,2],s=f32[8,8,2],v=f32[8,2],"
         "y=gated_delta_net[q,q,v,g,b,s,K=3]"),
        "x=f32[4,6],a=relu[x],r=reshape[a,ne=[8,3]],y=soft_max[r,inplace=1]"}) {
    for (const char* memory : {"", ",memory=reused"}) {
      const Ran ran =
          jsonl(fmt::format("{} -b CPU --seed 1 --case 'GRAPH({}{})'", ggml, script, memory));
      EXPECT_EQ(ran.first("summary")["passed"], 3) << ran.out;
    }
  }
}

TEST_F(GgmlGraphs, PassWithComputedActivations) {
  for (const char* script :
       {"x=f32[67,5],w=f32[67],n=rms_norm[x],y=mul[n,w],z=add[y,x]",
        "x=f32[64,1],w=f16[64,64],u=mul_mat[w,x],y=silu[u]", "x=f32[67,5],y=scale[x,scale=2->3]"})
    expect_pass(fmt::format("{} -b CPU --case 'GRAPH({},memory=computed)'", ggml, script));
}

/// Hard tokens resemble each other, so the rounding of a query moves their scores together.
TEST_F(GgmlGraphs, PassAttentionOverTokensThatAreAlike) {
  expect_pass(
      ggml +
      "-b CPU --data hard --seed 0xec037ea8e42bdd51 --case '"
      "GRAPH(x=f32[256,33],pos=i32[33],g1=f32[256],n1=rms_norm[x],a=mul[n1,g1],wq=bf16[256,256],"
      "q0=mul_mat[wq,a],q1=reshape[q0,ne=[64,4,33]],gq=f32[64],q2=rms_norm[q1],q3=mul[q2,gq],"
      "q=rope[q3,pos,mode=2],wk=bf16[256,128],k0=mul_mat[wk,a],k1=reshape[k0,ne=[64,2,33]],"
      "gk=f32[64],k2=rms_norm[k1],k3=mul[k2,gk],k=rope[k3,pos,mode=2],wv=bf16[256,128],"
      "v=mul_mat[wv,a],at=i64[33],kc=q8_0[128,256],vc=q8_0[128,256],kf=reshape[k,ne=[128,33],"
      "view=1],ks=set_rows[kc,kf,at],vs=set_rows[vc,v,at],kh=reshape[ks,ne=[64,2,256],view=1],"
      "vh=reshape[vs,ne=[64,2,256],view=1],qp=permute[q,axes=[0,2,1,3]],"
      "kp=permute[kh,axes=[0,2,1,3]],vp=permute[vh,axes=[0,2,1,3]],mask=f16[256,33],"
      "h=flash_attn_ext[qp,kp,vp,mask],hf=reshape[h,ne=[256,33]],wo=bf16[256,256],"
      "o=mul_mat[wo,hf],r=add[o,x],g2=f32[256],n2=rms_norm[r],f=mul[n2,g2],wg=bf16[256,256],"
      "wu=bf16[256,256],wd=bf16[256,256],g=mul_mat[wg,f],u=mul_mat[wu,f],s=swiglu[g,u],"
      "d=mul_mat[wd,s],y=add[d,r],memory=reused)'");
}

TEST_F(GgmlGraphs, ThreadCountsVaryAndReplay) {
  std::set<int> counts;
  for (const Record& result : jsonl(ggml + "-b CPU --seed 1 -o RELU").records("result")) {
    if (result["status"] != "pass") continue;
    const int threads = result["threads"];
    const std::string replay = result["replay"];
    if (!counts.insert(threads).second) continue;
    EXPECT_THAT(replay, HasSubstr(fmt::format("threads={}", threads)));
    const Record again = shell(replay + " --output jsonl").first("result");
    EXPECT_EQ(again["threads"], threads);
    EXPECT_EQ(again["inputs"], result["inputs"]);
  }
  EXPECT_GE(counts.size(), 3);
}

TEST_F(GgmlGraphs, ExtraBuffersJoinARunOnlyWithCasesThatTheyTake) {
  const auto backends_of = [&](const std::string& arguments) {
    const Ran ran = jsonl(ggml + arguments);
    EXPECT_EQ(ran.status, 0) << ran.out;
    std::set<std::string> names;
    for (const Record& result : ran.records("result"))
      names.insert(result["backend"].get<std::string>());
    return names;
  };
  const std::string product = " --case 'MUL_MAT(type_a=q4_0,m=32,n=5,k=256)'";
  if (run(ggml + "-b CPU,weights=repack" + product).status == 3)
    GTEST_SKIP() << "this CPU repacks nothing";
  EXPECT_THAT(run("backends" + ggml).out, HasSubstr("ggml:CPU,weights="));
  EXPECT_THAT(backends_of("-b CPU" + product), testing::Contains(HasSubstr("ggml:CPU,weights=")));
  EXPECT_EQ(backends_of("-b CPU --case 'RELU()'").size(), 1);
  EXPECT_EQ(backends_of("-b CPU,threads=2" + product).size(), 1);
}

using GraphSearch = ProgramTest;

TEST_F(GraphSearch, ShrinkDropsTheNodesThatAFaultDoesNotNeed) {
  const Ran ran = jsonl(
      "shrink -b faulty:fused-in-one-order --seed 1 --case "
      "'GRAPH(x=f32[64,5],a=silu[x],w=f32[64,5],n=rms_norm[a],y=mul[w,n],t=tanh[y],z=add[t,x])'");
  EXPECT_EQ(ran.status, 1);
  const std::string smallest = ran.records("result").back()["case"];
  EXPECT_THAT(smallest, HasSubstr("mul["));
  for (const char* gone : {"silu", "tanh", "add", "64"})
    EXPECT_THAT(smallest, Not(HasSubstr(gone)));
}

}  // namespace test_ops
