#include "ops/composite/generated/patterns.hpp"

#include <fmt/format.h>

namespace test_ops {
namespace {

using std::string_literals::operator""s;
using Patterns = std::vector<Pattern>;

constexpr std::string_view rows_input = "x=f32[{k},{n},2,2],";
constexpr std::string_view heads_input = "x=f32[{k},1,{n}],p=i32[{n}],";

template <typename... Parts>
std::string concatenated(const Parts&... parts) {
  std::string text;
  (text.append(parts), ...);
  return text;
}

void add_norm_patterns(Patterns& patterns) {
  for (const char* norm :
       {"rms_norm[x,eps=1e-6]", "norm[x,eps=1e-5]", "group_norm[x,num_groups=2]"}) {
    const std::string weighted = concatenated(rows_input, "w=f32[{k}],n=", norm, ",y=mul[n,w]");
    patterns.push_back({weighted});
    patterns.push_back({weighted + ",b=f32[{k}],z=add[y,b]"});
  }
  patterns.push_back({concatenated(rows_input, "r=f32[{k},{n},2,2],s=add[x,r],n=rms_norm[s]")});
  for (const char* norm : {"rms_norm[x,eps=1e-6]", "norm[x,eps=1e-5]"})
    patterns.push_back({concatenated(rows_input, "n=", norm, ",y=scale[n,scale=1.5,bias=0]")});
  patterns.push_back(
      {"x=f32[{k},{n}],a=f32[{k},{n}],b=f32[{k},{n}],w=f32[{k}],r=add[x,a],s=add[r,b],"
       "n=rms_norm[s],y=mul[n,w],z=add[y,s]",
       {"40", "1"}});
}

void add_rope_patterns(Patterns& patterns) {
  const std::string_view normed = "w=f32[{k}],n=rms_norm[x],y=mul[n,w],r=rope[y,p,mode=2]";
  const std::string_view stored =
      ",v=reshape[r,ne=[{k},{n}],view=1],c=f16[{k},70],i=i64[{n}],s=set_rows[c,v,i]";
  patterns.push_back({concatenated("x=f32[{k},3,{n}],p=i32[{n}],", normed)});
  patterns.push_back({concatenated(heads_input, normed, stored)});
  patterns.push_back({concatenated(heads_input, "r=rope[x,p,freq_base=10000]", stored)});
  patterns.push_back(
      {"x=f32[64,4,{n}],p=i32[{n}],f=f32[16],r=rope[x,p,f,n_dims=32,mode=2],"
       "v=reshape[r,ne=[256,{n}],view=1],c=f32[256,70],i=i64[{n}],s=set_rows[c,v,i]"});
}

void add_elementwise_patterns(Patterns& patterns) {
  for (const char* op : {"add", "mul"}) {
    std::string chain = "y0=f32[{k},{n},2]";
    for (int i = 1; i <= 10; ++i) {
      chain += fmt::format(",b{0}=f32[{{k}},{{n}},2],y{0}={1}[y{2},b{0}]", i, op, i - 1);
      if (i == 3 || (i == 10 && op[0] == 'a')) patterns.push_back({chain});
    }
  }
  for (const char* op : {"silu", "sigmoid", "softplus", "gelu"})
    patterns.push_back({concatenated(rows_input, "u=f32[{k},{n},2,2],a=", op, "[x],y=mul[a,u]")});
  for (const char* rest :
       {"a=relu[x],y=sqr[a]", "a=scale[x,scale=0.5,bias=0],t=tanh[a],y=scale[t,scale=30,bias=0]",
        "b=f32[{k}],w=f32[{k}],s=add[x,b],a=softplus[s],y=mul[a,w]",
        "a=scale[x,scale=3],y=soft_max[a,scale=1]"})
    patterns.push_back({concatenated(rows_input, rest)});
  patterns.push_back(
      {"x=f32[{k},{n}],a=f32[1,{n}],b=f32[1,{n}],m=mul[x,a],s=sin[m],q=sqr[s],"
       "t=mul[q,b],y=add[x,t]"});
  patterns.push_back({"e=f32[{k},9],i=i32[{n}],r=get_rows[e,i],y=scale[r,scale=3,bias=0]"});
  patterns.push_back(
      {"x=f32[{k},{n}],r=f32[{k},4,{n}],p=f32[4,{n}],a=scale[p,scale=0.25,bias=0],s=sigmoid[a],"
       "w=scale[s,scale=2,bias=0],y=dsv4_hc_post[x,r,w]"});
}

void add_product_patterns(Patterns& patterns) {
  const std::string dense = "x=f32[{d},{n}],w={t}[{d},{k}],u=mul_mat[w,x]";
  const std::string gate = ",v={t}[{d},{k}],g=mul_mat[v,x]";
  const std::string bias = ",b=f32[{k},{n}],s=add[u,b]";
  const std::string routed =
      "x=f32[{d},1,{n}],all=i32[4,{n}],i=view[all,ne=[2,{n}]],w={t}[{d},{k},4],u=mul_mat_id[w,x,i]";
  const std::string routed_gate = ",v={t}[{d},{k},4],g=mul_mat_id[v,x,i]";
  const std::string routed_bias = ",b=f32[{k},4],s=add_id[u,b,i]";
  for (const std::string& text :
       {dense + bias, concatenated(dense, bias, ",c=f32[{k},{n}],y=add[s,c]"),
        dense + ",f=f32[1],y=mul[u,f]", concatenated(dense, gate, ",y=swiglu[g,u]"),
        concatenated(dense, bias, gate, ",c=f32[{k},{n}],h=add[g,c],y=geglu[h,s]"),
        "x=f32[{d},{n}],w={t}[{d},{d}],u=mul_mat[w,x],y=add[u,x]"s, routed + routed_bias,
        routed + ",f=f32[1,2,{n}],y=mul[u,f]",
        concatenated(routed, routed_bias, ",f=f32[1,2,{n}],y=mul[s,f]"),
        concatenated(routed, routed_gate, ",y=swiglu[g,u]"),
        concatenated(routed, routed_bias, routed_gate,
                     ",c=f32[{k},4],h=add_id[g,c,i],y=swiglu_oai[h,s,alpha=1.702,limit=1]")})
    patterns.push_back({text, {"16", "1", "q4_0"}});
  patterns.push_back(
      {concatenated(dense, gate, ",y=swiglu_clamp[g,u,limit=1]"), {"16", "1", "q4_0"}});
}

void add_expert_patterns(Patterns& patterns) {
  // An expert that all tokens use joins the kernel of the routed ones.
  patterns.push_back(
      {"x=f32[{d},{n}],r=reshape[x,ne=[{d},1,{n}]],i=i32[2,{n}],w={t}[{d},{k},4],v={t}[{d},{k},4],"
       "a={t}[{d},{k}],b={t}[{d},{k}],g=mul_mat_id[v,r,i],u=mul_mat_id[w,r,i],y=swiglu[g,u],"
       "h=mul_mat[a,x],s=mul_mat[b,x],z=swiglu[h,s]",
       {"16", "1", "q4_0"}});
  // The weighted sum of the experts' results, with and without a scale for each.
  for (const char* weighted : {"m=mul[e,w]", "f=f32[1,3,{n}],s=mul[e,f],m=mul[s,w]"}) {
    patterns.push_back({concatenated(
        "e=f32[{k},3,{n}],w=f32[1,3,{n}],", weighted,
        ",p=permute[m,axes=[0,2,1,3]],a=view[p,ne=[{k},{n}]],b=view[p,ne=[{k},{n}],at=[0,0,1]],"
        "c=view[p,ne=[{k},{n}],at=[0,0,2]],t=add[a,b],y=add[t,c]")});
  }
}

void add_router_patterns(Patterns& patterns) {
  const auto choosing = [](std::string_view scores, std::string_view keys) {
    return concatenated("x=f32[{k},{n}],", scores, ",t=reshape[p,ne=[1,{k},{n}]],", keys,
                        ",i=view[o,ne=[4,{n}]],w=get_rows[t,i]");
  };
  const std::string_view plain = "o=argsort[p,order=1]";
  const std::string_view biased = "b=f32[{k}],q=add[p,b],o=argsort[q,order=1]";
  const std::string_view weighing = ",e=f32[2,4,{n}],m=mul[e,y]";
  const std::string normalized =
      ",r=reshape[w,ne=[4,{n}]],s=sum_rows[r],c=clamp[s,min=6.103515625e-5,max=3e38],d=div[r,c],"
      "y=reshape[d,ne=[1,4,{n}]]";
  for (const std::string& text :
       {choosing("p=soft_max[x,scale=1]", plain),
        concatenated(choosing("p=soft_max[x]", plain), normalized, weighing),
        concatenated(choosing("p=sigmoid[x]", biased), normalized, ",z=scale[y,scale=2.5,bias=0]"),
        concatenated(choosing("a=softplus[x],p=sqrt[a]", biased), normalized, weighing),
        "x=f32[{k},{n}],t=reshape[x,ne=[1,{k},{n}]],o=argsort[x,order=1],i=view[o,ne=[4,{n}]],"
        "w=get_rows[t,i],r=reshape[w,ne=[4,{n}]],p=soft_max[r],y=reshape[p,ne=[1,4,{n}]]"s})
    patterns.push_back({text, {"32", "3"}});
}

void add_recurrent_patterns(Patterns& patterns) {
  const std::string convolved = "x=f32[9,{k},{n}],w=f32[4,{k}],c=ssm_conv[x,w]";
  patterns.push_back({convolved + ",y=silu[c]", {"128", "2"}});
  patterns.push_back({convolved + ",b=f32[{k}],s=add[c,b],y=silu[s]", {"128", "2"}});
  // The result has the 3 tokens' outputs, and then the state.
  patterns.push_back(
      {"q=f32[32,2,3],k=f32[32,2,3],v=f32[32,2,3],g=f32[1,2,3],b=f32[1,2,3],s=f32[32,32,2],"
       "d=gated_delta_net[q,k,v,g,b,s],t=view[d,ne=[64,32],at=[0,3]],c=f32[2048,3],"
       "slot=view[c,ne=[2048],at=[0,1]],w=cpy[t,slot],o=view[d,ne=[64,3]],y=cont[o]"});
  patterns.push_back(
      {"s=f32[128,16,2],x=f32[16,2,3],dt=f32[2,3],a=f32[1,2],b=f32[128,1,3],c=f32[128,1,3],i=i32[1]"
       ","
       "d=ssm_scan[s,x,dt,a,b,c,i],t=view[d,ne=[4096],at=[96]],m=f32[4096,3],"
       "slot=view[m,ne=[4096],at=[0,1]],w=cpy[t,slot],o=view[d,ne=[96]],y=cont[o]"});
}

}  // namespace

Script Pattern::with(const PatternSizes& sizes) const {
  return Script::parse(fmt::format(fmt::runtime(text), fmt::arg("k", sizes.lanes),
                                   fmt::arg("n", sizes.rows), fmt::arg("t", sizes.type),
                                   fmt::arg("d", sizes.depth)));
}

const std::vector<Pattern>& fused_patterns() {
  static const Patterns patterns = [] {
    Patterns all;
    for (const auto add :
         {add_norm_patterns, add_rope_patterns, add_elementwise_patterns, add_product_patterns,
          add_expert_patterns, add_router_patterns, add_recurrent_patterns})
      add(all);
    return all;
  }();
  return patterns;
}

const std::vector<Pattern>& single_nodes() {
  static const Patterns patterns = {
      {"x=f32[{k},2,{n}],p=i32[{n}],y=rope[x,p,n_dims=20,mode=2,freq_base=10000,fs=1,af=1]"},
      {"x=f32[{k},{n},4],m=f16[{k},{n}],y=soft_max[x,m,scale=1,max_bias=2]"},
      {concatenated(rows_input, "y=scale[x,scale=2,bias=1]")},
      {concatenated(rows_input, "y=clamp[x,min=-0.25,max=0.25]")},
      {concatenated(rows_input, "y=leaky_relu[x,negative_slope=0.1]")},
      {concatenated(rows_input, "y=l2_norm[x,eps=4]")},
      {concatenated(rows_input, "y=swiglu[x,swapped=1]")},
      {concatenated(rows_input, "y=argsort[x,order=1]")},
      {concatenated(rows_input, "b=f32[{k},{n},2,2],y=concat[x,b,dim=1]")},
      {"x=f32[{k},{n}],c=f16[{k},200],v=view[c,ne=[{k},{n}],at=[0,8]],y=cpy[x,v]"},
      {"x=f32[256,{n}],w={t}[256,{k}],y=mul_mat[w,x]", {"16", "3", "q4_0"}},
      {"q=f32[128,{n},2],k=f16[128,{k},2],v=f16[128,{k},2],m=f16[{k},{n}],"
       "y=flash_attn_ext[q,k,v,m,scale=0.25,logit_softcap=1,max_bias=2]",
       {"256", "1"}}};
  return patterns;
}

}  // namespace test_ops
