#include "backends/plugin/plugin_parameters.hpp"

#include <algorithm>
#include <map>

#include "ops/graph/narrow_forms.hpp"
#include "ops/product/mul_mat.hpp"
#include "ops/rope/rope.hpp"

namespace test_ops {
namespace {

bool is_in_plugin_version_1(std::string_view op, std::string_view parameter) {
  static const std::map<std::string_view, std::string_view> lists = {
      {"ARGMAX", "type,ne"},
      {"COUNT_EQUAL", "type,ne"},
      {"FLASH_ATTN_EXT",
       "hsk,hsv,nh,nr23,kv,nb,mask,sinks,max_bias,logit_softcap,prec,type_K,type_V,permute,"
       "kv_view,v_is_view_of_k,scale"},
      {"MUL_MAT", "type_a,type_b,m,n,k,bs,nr,per,k_v,o,src_overlap,prec"},
      {"MUL_MAT_ID", "type_a,type_b,n_mats,n_used,b,m,n,k"},
      {"MUL_MAT_VEC_FUSION",
       "type,glu_op,m,n,k,use_id,n_mats,n_used,b,with_bias,with_gate,with_lane_scale,batch_dims,"
       "alpha,limit"},
      {"RMS_NORM", "type,ne,v,eps,inplace"},
      {"ROPE",
       "type,ne_a,n_dims,mode,n_ctx,fs,ef,af,ff,v,inplace,n_offs,freq_base,n_ctx_orig,beta_fast,"
       "beta_slow"},
      {"SOFT_MAX", "type,ne,mask,sinks,m_prec,nr23,scale,max_bias,inplace"}};
  return std::ranges::count(split_list(lists.at(op)), parameter) > 0;
}

}  // namespace

Fields plugin_fields(Case& subject, uint32_t version) {
  Fields fields = fields_of(subject);
  std::erase_if(fields, [&](const Field& field) {
    return version == 1 && !is_in_plugin_version_1(op_name(subject), field.name);
  });
  return fields;
}

std::string beyond_plugin(Case subject, uint32_t version) {
  if (const auto* product = subject.get<MulMat>(); product != nullptr && product->o > 1)
    return "with o above 1 the case is a sum of products, and a plugin is given one product";
  if (subject.gradient) return "a plugin is given no gradients";
  if (version > 1) return {};
  if (const auto* rope = subject.get<Rope>(); rope != nullptr && rope->has_sections())
    return "version 1 of the plugin header has no M-RoPE";
  if (has_quantized_activations(subject))
    return "version 1 of the plugin header has no quantized activations";
  if (const std::string form = narrow_form(graph_of(subject)); !form.empty())
    return "version 1 of the plugin header has no " + form;
  if (!is_of_first_release(subject.op())) return "version 1 of the plugin header has no such op";
  Case usual(subject.op());
  const Fields defaults = fields_of(usual);
  const Fields fields = fields_of(subject);
  for (size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].text() != defaults[i].text() &&
        !is_in_plugin_version_1(op_name(subject), fields[i].name))
      return "version 1 of the plugin header has no parameter " + std::string(fields[i].name);
  }
  return {};
}

}  // namespace test_ops
