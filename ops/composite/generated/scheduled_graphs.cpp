#include "ops/composite/generated/scheduled_graphs.hpp"

#include "ops/composite/generated/blocks.hpp"
#include "ops/composite/generated/patterns.hpp"

namespace test_ops {
namespace {

/// A node that waits for others reads a state, and a node that waits for none then writes over it.
/// Only their order in the graph keeps them apart.
void add_overwritten_states(std::vector<Script>& scripts) {
  for (const char* delay :
       {"b=sqr[x],", "a=sqr[x],b=neg[a],", "a=sqr[x],c=abs[a],d=neg[c],b=scale[d,scale=2],"}) {
    for (const char* read : {"y=add[b,s],", "r=view[s,ne=[64,1],at=[0,1]],y=add[b,r],",
                             "i=i32[2],r=get_rows[s,i],y=mul[b,r],"}) {
      for (const char* write :
           {"n=f32[64,2],w=cpy[n,s]", "n=f32[64],v=view[s,ne=[64,1],at=[0,1]],w=cpy[n,v]",
            "n=f32[64,2],at=i64[2],w=set_rows[s,n,at]", "w=scale[s,scale=3,inplace=1]"})
        scripts.push_back(Script::parse(std::string("x=f32[64,2],s=f32[64,2],") + delay + read +
                                        "z=sqr[y]," + write));
    }
  }
}

/// A model's last product, which has a row for each word.
constexpr auto output_layers =
    std::to_array({"w={t}[256,{k}],x=f32[256,{n}],y=mul_mat[w,x]",
                   "w={t}[256,{k}],b=f32[{k}],x=f32[256,{n}],p=mul_mat[w,x],y=add[p,b]"});

/// Layers whose last product is split by k. Its sums are then added at once, or after other nodes.
constexpr auto summed_layers = std::to_array(
    {"w={t}[{k},37],x=f32[{k},{n}],y=mul_mat[w,x]",
     "x=f32[256,{n}],wg={t}[256,{k}],wu={t}[256,{k}],wd={t}[{k},256],g=mul_mat[wg,x],u=mul_mat[wu,"
     "x],"
     "s=swiglu[g,u],d=mul_mat[wd,s],y=add[d,x]",
     "x=f32[256,{n}],wu={t}[256,{k}],bu=f32[{k}],wd={t}[{k},256],bd=f32[256],u=mul_mat[wu,x],"
     "ub=add[u,bu],s=relu[ub],d=mul_mat[wd,s],y=add[d,bd]",
     "x=f32[256,{n}],w1={t}[256,{k}],w2={t}[256,{k}],d1={t}[{k},67],d2={t}[{k},67],u1=mul_mat[w1,x]"
     ","
     "p1=mul_mat[d1,u1],u2=mul_mat[w2,x],p2=mul_mat[d2,u2],y=add[p1,p2]",
     "x=f32[256,1,{n}],i=i32[2,{n}],wu={t}[256,{k},3],wd={t}[{k},64,3],w=f32[1,2,{n}],"
     "u=mul_mat_id[wu,x,i],s=silu[u],d=mul_mat_id[wd,s,i],m=mul[d,w],mp=permute[m,axes=[0,2,1,3]],"
     "m0=view[mp,ne=[64,{n}]],m1=view[mp,ne=[64,{n}],at=[0,0,1]],y=add[m0,m1]",
     "x=f32[256,1,{n}],i=i32[2,{n}],wu={t}[256,{k},3],bu=f32[{k},3],wd={t}[{k},64,3],bd=f32[64,3],"
     "u=mul_mat_id[wu,x,i],ub=add_id[u,bu,i],d=mul_mat_id[wd,ub,i],y=add_id[d,bd,i]"});

}  // namespace

std::vector<Script> scheduled_graphs(SuiteSize size) {
  const bool is_quick = size == SuiteSize::quick;
  std::vector<Script> scripts;
  add_overwritten_states(scripts);
  RoundRobin<std::string> types({"f32", "q4_0", "f16", "q4_K", "q8_0"});
  for (const std::string tokens : {"1", "33", "2", "9"}) {
    for (const char* layer : output_layers) {
      for (const char* rows : {"1", "3", "131", is_quick ? "1025" : "32001"})
        scripts.push_back(Pattern{layer}.with({rows, tokens, types.next()}));
    }
    // A tiled kernel reads past the end of such rows, in a copy of the weights too.
    for (const char* type : {"q4_0", "q8_0"})
      scripts.push_back(
          Pattern{"w={t}[96,{k}],x=f32[96,{n}],y=mul_mat[w,x]"}.with({"36", tokens, type}));
    // With blocks of 256, the first has fewer blocks than devices.
    for (const char* layer : summed_layers) {
      for (const char* width : {"256", "768", "1280"})
        scripts.push_back(Pattern{layer}.with({width, tokens, types.next()}));
    }
    if (is_quick && tokens == "33") break;
  }
  for (const bool experts : {false, true})
    scripts.push_back(TransformerBlock{"q8_0", "f16", 3, true, experts, experts}.script());
  return scripts;
}

}  // namespace test_ops
