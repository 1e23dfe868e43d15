#include "backends/ggml/graph.hpp"

namespace test_ops::ggml {
namespace {

/// The queries that older versions round a mask up to.
constexpr int64_t mask_tile = 64;

struct Builder {
  const Library& ggml;
  Context* context;
  std::vector<Tensor*> inputs;
  std::vector<Tensor*>& nodes;

  Tensor* node(Tensor* tensor) { return nodes.emplace_back(tensor); }

  void ask_for_f32(Tensor* tensor, void (*deprecated)(Tensor*, int)) const {
    if (ggml.prec_set_acc == nullptr) return deprecated(tensor, precision_f32);
    ggml.prec_set_acc(tensor, precision_f32);
  }

  Tensor* view_of(Tensor* storage, const Layout& whole, const View& view) {
    if (view.layout == whole) return storage;
    const Shape& ne = view.layout.shape;
    const Shape& nb = view.layout.strides;
    Tensor* tensor = ggml.view_4d(context, storage, ne[0], ne[1], ne[2], ne[3], nb[1], nb[2], nb[3],
                                  view.offset);
    tensor->nb[0] = nb[0];
    return node(tensor);
  }

  void operator()(const MulMat& op) {
    const auto product = [&] {
      Tensor* tensor =
          node(ggml.mul_mat(context, inputs[MulMat::weights], inputs[MulMat::activations]));
      if (op.prec == Precision::f32) ask_for_f32(tensor, ggml.mul_mat_set_prec);
      return tensor;
    };
    Tensor* sum = product();
    for (int64_t i = 1; i < op.o; ++i) sum = node(ggml.add(context, sum, product()));
  }

  void operator()(const SoftMax& op) {
    Tensor* out = node((op.inplace ? ggml.soft_max_ext_inplace : ggml.soft_max_ext)(
        context, inputs[SoftMax::logits], inputs[SoftMax::mask_values], op.scale, op.max_bias));
    if (op.sinks) ggml.soft_max_add_sinks(out, inputs[SoftMax::sink_values]);
  }

  void operator()(const CountEqual& op) {
    if (op.compares_argmax()) {
      for (Tensor*& input : inputs) input = node(ggml.argmax(context, input));
    }
    node(ggml.count_equal(context, inputs[CountEqual::left], inputs[CountEqual::right]));
  }

  void operator()(const RmsNorm& op) {
    node((op.inplace ? ggml.rms_norm_inplace : ggml.rms_norm)(context, inputs[RmsNorm::values],
                                                              op.eps));
  }

  void operator()(const Argmax& /*op*/) { node(ggml.argmax(context, inputs[Argmax::values])); }

  void operator()(const MulMatId& /*op*/) {
    node(ggml.mul_mat_id(context, inputs[MulMatId::weights], inputs[MulMatId::activations],
                         inputs[MulMatId::ids]));
  }

  /// The nodes are the ones that llama.cpp builds, since backends look for just those.
  Tensor* fused_lane(const MulMatVecFusion& op, MulMatVecFusion::Lane lane) {
    const auto own = [&](MulMatVecFusion::Input of_up) {
      return inputs[MulMatVecFusion::input_of(lane, of_up)];
    };
    Tensor* weights = own(MulMatVecFusion::up_weights);
    Tensor* x = inputs[MulMatVecFusion::activations];
    Tensor* ids = inputs[MulMatVecFusion::ids];
    Tensor* value = node(op.use_id ? ggml.mul_mat_id(context, weights, x, ids)
                                   : ggml.mul_mat(context, weights, x));
    if (Tensor* scale = own(MulMatVecFusion::up_scale)) {
      if (op.use_id) {
        scale = node(ggml.reshape_3d(context, scale, 1, op.n_mats, 1));
        scale = node(ggml.repeat_4d(context, scale, 1, op.n_mats, op.m, 1));
        scale = node(ggml.get_rows(context, scale, ids));
      }
      value = node(ggml.mul(context, value, scale));
    }
    Tensor* bias = own(MulMatVecFusion::up_bias);
    if (bias == nullptr) return value;
    return node(op.use_id ? ggml.add_id(context, value, bias, ids)
                          : ggml.add(context, value, bias));
  }

  void operator()(const MulMatVecFusion& op) {
    Tensor* value = fused_lane(op, MulMatVecFusion::up);
    if (op.with_gate) {
      Tensor* gate = fused_lane(op, MulMatVecFusion::gate);
      value = node(op.glu() == Glu::swiglu_oai
                       ? ggml.swiglu_oai(context, gate, value, op.alpha, op.limit)
                       : ggml.glu_split(context, gate, value, static_cast<int>(op.glu_op)));
    }
    node((op.use_id ? ggml.mul : ggml.add)(context, value, inputs[MulMatVecFusion::last]));
  }

  void operator()(const Rope& op) {
    Tensor* out = node((op.inplace ? ggml.rope_ext_inplace : ggml.rope_ext)(
        context, inputs[Rope::values], inputs[Rope::positions], inputs[Rope::frequency_factors],
        static_cast<int>(op.n_dims), static_cast<int>(op.mode), static_cast<int>(op.n_ctx_orig),
        op.freq_base, op.fs, op.ef, op.af, op.beta_fast, op.beta_slow));
    if (op.n_offs != 0) ggml.rope_set_offset(out, static_cast<int>(op.n_offs));
  }

  void operator()(const FlashAttnExt& op) {
    Tensor* out =
        node(ggml.flash_attn_ext(context, inputs[FlashAttnExt::queries], inputs[FlashAttnExt::keys],
                                 inputs[FlashAttnExt::values], inputs[FlashAttnExt::mask_values],
                                 op.scale(), op.max_bias, op.logit_softcap));
    if (op.sinks) ggml.flash_attn_ext_add_sinks(out, inputs[FlashAttnExt::sink_values]);
    if (op.prec == Precision::f32) ask_for_f32(out, ggml.flash_attn_ext_set_prec);
  }
};

}  // namespace

size_t most_tensors(const Case& subject) {
  const auto* product = std::get_if<MulMat>(&subject);
  return product == nullptr ? 32 : 4 + 2 * product->o;
}

SampleTensors build_tensors(const Library& library, Context* context, const Case& subject,
                            const Signature& signature) {
  SampleTensors tensors;
  for (size_t i = 0; i < signature.storages.size(); ++i) {
    const Layout& layout = signature.storages[i].layout;
    Shape shape = layout.shape;
    if (const auto* attention = std::get_if<FlashAttnExt>(&subject);
        attention != nullptr && attention->mask && library.pads_masks() &&
        i == signature.inputs[FlashAttnExt::mask_values]->storage) {
      shape[1] = (shape[1] + mask_tile - 1) / mask_tile * mask_tile;
    }
    tensors.storages.push_back(
        signature.holds_input(i)
            ? library.new_tensor(context, library.find(layout.type)->id, 4, shape.data())
            : nullptr);
  }
  Builder builder{library, context, {}, tensors.nodes};
  for (const auto& view : signature.inputs) {
    builder.inputs.push_back(view ? builder.view_of(tensors.storages[view->storage],
                                                    signature.storages[view->storage].layout, *view)
                                  : nullptr);
  }
  std::visit(builder, subject);
  Tensor*& output = tensors.storages[signature.output.storage];
  if (output == nullptr) output = tensors.nodes.back();
  return tensors;
}

}  // namespace test_ops::ggml
