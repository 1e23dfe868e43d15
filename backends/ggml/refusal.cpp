#include "backends/ggml/refusal.hpp"

namespace test_ops::ggml {
namespace {

struct Refusal {
  const Library& ggml;

  std::string operator()(const MulMat& op) const {
    // Both its constructor and its CPU kernel assert that rows are contiguous.
    return op.per[0] != 0 ? "ggml does not take operands whose rows are not contiguous" : "";
  }

  std::string operator()(const SoftMax& op) const {
    if (op.inplace && ggml.soft_max_ext_inplace == nullptr)
      return "this ggml has no in-place SOFT_MAX";
    if (op.sinks && ggml.soft_max_add_sinks == nullptr) return "this ggml has no sinks";
    // Masks were matrices in the versions that had no ggml_version yet.
    const bool deep_mask = op.mask && op.ne[2] * op.ne[3] > 1;
    return deep_mask && ggml.version == nullptr ? "this ggml takes only 2-D masks" : "";
  }

  std::string operator()(const MulMatVecFusion& op) const {
    // The last of the gate functions came with ADD_ID.
    const bool recent = op.with_gate || (op.use_id && op.with_bias);
    return recent && ggml.add_id == nullptr ? "this ggml has no GLU or ADD_ID" : "";
  }

  std::string operator()(const Rope& op) const {
    return op.n_offs != 0 && ggml.rope_set_offset == nullptr ? "this ggml has no n_offs" : "";
  }

  std::string operator()(const FlashAttnExt& op) const {
    if (op.sinks && ggml.flash_attn_ext_add_sinks == nullptr) return "this ggml has no sinks";
    return op.nr23[1] > 1 && ggml.version == nullptr ? "this ggml takes only 2-D masks" : "";
  }

  std::string operator()(const Op auto& /*op*/) const { return {}; }
};

}  // namespace

std::string inexpressible(const Library& library, const Case& subject) {
  const Signature signature = signature_of(subject);
  for (const Storage& storage : signature.storages) {
    if (library.find(storage.layout.type) == nullptr)
      return "this ggml has no " + storage.layout.type.name;
  }
  return std::visit(Refusal{library}, subject);
}

}  // namespace test_ops::ggml
