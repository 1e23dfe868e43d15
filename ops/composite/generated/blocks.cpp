#include "ops/composite/generated/blocks.hpp"

#include <fmt/format.h>

namespace test_ops {
namespace {

// A token is 256 wide. Four heads of 64 share two of a cache with 256 rows.

std::string rotated_heads(std::string_view name, int heads, bool normed) {
  std::string text =
      "w{0}={{t}}[256,{2}],{0}0=mul_mat[w{0},a],{0}1=reshape[{0}0,ne=[64,{1},{{n}}]],";
  text += normed ? "g{0}=f32[64],{0}2=rms_norm[{0}1],{0}3=mul[{0}2,g{0}],{0}=rope[{0}3,pos,mode=2],"
                 : "{0}=rope[{0}1,pos],";
  return fmt::format(fmt::runtime(text), name, heads, 64 * heads);
}

constexpr std::string_view cached_heads =
    "wv={t}[256,128],v=mul_mat[wv,a],at=i64[{n}],kc={c}[128,256],vc={c}[128,256],"
    "kf=reshape[k,ne=[128,{n}],view=1],ks=set_rows[kc,kf,at],vs=set_rows[vc,v,at],"
    "kh=reshape[ks,ne=[64,2,256],view=1],vh=reshape[vs,ne=[64,2,256],view=1],"
    "qp=permute[q,axes=[0,2,1,3]],kp=permute[kh,axes=[0,2,1,3]],";

constexpr std::string_view fused_attention =
    "vp=permute[vh,axes=[0,2,1,3]],mask=f16[256,{n}],h=flash_attn_ext[qp,kp,vp,mask],";

constexpr std::string_view attention_in_steps =
    "kq=mul_mat[kp,qp,prec=f32],mask=f32[256,{n}],p=soft_max[kq,mask,scale=0.125],"
    "vp=permute[vh,axes=[1,2,0,3]],vt=cont[vp],pv=mul_mat[vt,p],hp=permute[pv,axes=[0,2,1,3]],"
    "h=cont[hp],";

constexpr std::string_view residual_and_norm =
    "hf=reshape[h,ne=[256,{n}]],wo={t}[256,256],o=mul_mat[wo,hf],r=add[o,x],"
    "g2=f32[256],n2=rms_norm[r],f=mul[n2,g2],";

constexpr std::string_view dense_layer =
    "wg={t}[256,256],wu={t}[256,256],wd={t}[256,256],g=mul_mat[wg,f],u=mul_mat[wu,f],"
    "s=swiglu[g,u],d=mul_mat[wd,s],y=add[d,r]";

constexpr std::string_view expert_layer =
    "wr=f32[256,4],l=mul_mat[wr,f],pr=soft_max[l],t=reshape[pr,ne=[1,4,{n}]],"
    "rank=argsort[pr,order=1],i=view[rank,ne=[2,{n}]],w0=get_rows[t,i],w1=reshape[w0,ne=[2,{n}]],"
    "sum=sum_rows[w1],sc=clamp[sum,min=6.103515625e-5,max=3e38],w2=div[w1,sc],"
    "w=reshape[w2,ne=[1,2,{n}]],e=reshape[f,ne=[256,1,{n}]],"
    "wg={t}[256,256,4],wu={t}[256,256,4],wd={t}[256,256,4],g=mul_mat_id[wg,e,i],"
    "u=mul_mat_id[wu,e,i],s=swiglu[g,u],d=mul_mat_id[wd,s,i],m=mul[d,w],"
    "mp=permute[m,axes=[0,2,1,3]],m0=view[mp,ne=[256,{n}]],m1=view[mp,ne=[256,{n}],at=[0,0,1]],"
    "ms=add[m0,m1],y=add[ms,r]";

}  // namespace

Script TransformerBlock::script() const {
  std::string text = "x=f32[256,{n}],pos=i32[{n}],g1=f32[256],n1=rms_norm[x],a=mul[n1,g1],";
  text.append(rotated_heads("q", 4, head_norms))
      .append(rotated_heads("k", 2, head_norms))
      .append(cached_heads)
      .append(flash_attention ? fused_attention : attention_in_steps)
      .append(residual_and_norm)
      .append(experts ? expert_layer : dense_layer);
  return Script::parse(fmt::format(fmt::runtime(text), fmt::arg("t", weights), fmt::arg("c", cache),
                                   fmt::arg("n", tokens)));
}

}  // namespace test_ops
