// The forms of the nodes that move values.
#include "ops/movement/movement.hpp"
#include "backends/ggml/nodes/forms.hpp"

namespace test_ops::ggml {
namespace {

Tensor* copy(const NodeSite& site) {
  return site.call("cpy", site.context, site.inputs[0], site.tensor_of(site.node.output));
}

Tensor* set_rows(const NodeSite& site) {
  refuse_if(site.node.inputs[0]->layout.type != Type{} && site.ggml.is_older_than({0, 16, 0}),
            "this ggml sets only f32 rows");
  refuse_if(site.node.inputs[1]->layout.type.name != "i64" && site.ggml.is_older_than({0, 9, 3}),
            "this ggml takes only i64 row numbers");
  return site.call("set_rows", site.context, site.inputs[2], site.inputs[0], site.inputs[1]);
}

/// For a constructor that takes the output's shape.
NodeBuilder to_shape(const char* name) {
  return [name](const NodeSite& site) {
    const Shape& ne = site.node.output.layout.shape;
    return site.call(name, site.context, site.inputs[0], ne[0], ne[1], ne[2], ne[3]);
  };
}

Tensor* pad(const NodeSite& site) {
  return calling<1, int, int, int, int, int, int, int, int>(
      site.node.flag("circular") ? "pad_ext_circular" : "pad_ext")(site);
}

Tensor* fill(const NodeSite& site) {
  refuse_if(site.node.output.layout.type != Type{} && site.ggml.is_older_than({0, 14, 0}),
            "this ggml fills only f32 tensors");
  return calling<1, float>("fill")(site);
}

/// Older versions keep no words for it.
Settings read_padding(const SeenTensor& node, const Inputs& sources) {
  Settings after;
  for (size_t axis = 0; axis < node.shape.size(); ++axis)
    after.push_back(
        {padding_names[2 * axis + 1],
         node.shape[axis] - sources[0].value().layout.shape[axis] - node.parameters[2 * axis]});
  return after;
}

Settings read_repeats(const SeenTensor& node, const Inputs& sources) {
  Shape counts{};
  std::ranges::transform(node.shape, sources[0].value().layout.shape, counts.begin(),
                         std::divides());
  return {{"nr", counts}};
}

Settings read_copy(const SeenTensor& node, const Inputs& /*sources*/) {
  return {{"type_dst", node.layout().type}};
}

Settings read_image(const SeenTensor& node, const Inputs& /*sources*/) {
  return {{"w0", node.shape[1]}, {"h0", node.shape[2]}};
}

Tensor* relative_positions(const NodeSite& site) {
  const auto side = static_cast<int>(site.node.output.layout.shape[1]);
  return site.construct("get_rel_pos", site.inputs[0], side, side);
}

/// Its last word says whether it works in place.
Form inserting(const Operator& op, const char* name) {
  return {op, calling<2, size_t, size_t, size_t, size_t>(name),
          attributes_in_order(op, {}, {any_word()})};
}

}  // namespace

Forms movement_forms() {
  return {
      {ops::cpy, copy, {}, read_copy},
      plain<1>(ops::cont, "cont"),
      plain<1>(ops::dup, "dup"),
      with_later_types({ops::set_rows, set_rows}, {"bf16"}),
      plain<2>(ops::get_rows, "get_rows"),
      {ops::repeat, to_shape("repeat_4d"), {}, read_repeats},
      {ops::reshape, to_shape("reshape_4d")},
      plain<2, int>(ops::concat, "concat"),
      {ops::pad, pad, attributes_in_order(ops::pad), read_padding},
      plain<1, int, int>(ops::pad_reflect_1d, "pad_reflect_1d"),
      plain<1, int, int, int, int>(ops::roll, "roll"),
      inserting(ops::set, "set"),
      inserting(ops::acc, "acc"),
      with_later_types(plain<1, int>(ops::tri, "tri"), {"f16", "bf16"}),
      with_later_types(plain<1>(ops::diag, "diag"), {"f16", "bf16"}),
      plain<1, int>(ops::diag_mask_inf, "diag_mask_inf"),
      {ops::fill, fill, attributes_in_order(ops::fill)},
      plain<5>(ops::top_k_mask, "top_k_mask"),
      {ops::win_part, calling<1, int>("win_part"), {any_word(), any_word(), "w"}},
      {ops::win_unpart, calling<1, int, int, int>("win_unpart"), {"w"}, read_image},
      {ops::get_rel_pos, relative_positions},
      {ops::add_rel_pos, calling<3>("add_rel_pos"), {any_word()}},
  };
}

}  // namespace test_ops::ggml
