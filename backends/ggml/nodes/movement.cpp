// The constructors of the nodes that move values.
#include "backends/ggml/nodes/nodes.hpp"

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
  return typed<1, int, int, int, int, int, int, int, int>(
      site.node.integer(8) != 0 ? "pad_ext_circular" : "pad_ext")(site);
}

Tensor* fill(const NodeSite& site) {
  refuse_if(site.node.output.layout.type != Type{} && site.ggml.is_older_than({0, 14, 0}),
            "this ggml fills only f32 tensors");
  return direct<1, 1>("fill")(site);
}

}  // namespace

NodeBuilders movement_builders() {
  return {
      {"CPY", copy},
      {"CONT", direct<1>("cont")},
      {"DUP", direct<1>("dup")},
      {"SET_ROWS", set_rows},
      {"GET_ROWS", direct<2>("get_rows")},
      {"REPEAT", to_shape("repeat_4d")},
      {"RESHAPE", to_shape("reshape_4d")},
      {"CONCAT", typed<2, int>("concat")},
      {"PAD", pad},
      {"PAD_REFLECT_1D", typed<1, int, int>("pad_reflect_1d")},
      {"ROLL", typed<1, int, int, int, int>("roll")},
      {"SET", typed<2, size_t, size_t, size_t, size_t>("set")},
      {"ACC", typed<2, size_t, size_t, size_t, size_t>("acc")},
      {"TRI", typed<1, int>("tri")},
      {"DIAG", direct<1>("diag")},
      {"DIAG_MASK_INF", typed<1, int>("diag_mask_inf")},
      {"FILL", fill},
      {"WIN_PART", typed<1, int>("win_part")},
      {"WIN_UNPART", typed<1, int, int, int>("win_unpart")},
      {"GET_REL_POS", typed<1, int, int>("get_rel_pos")},
      {"ADD_REL_POS", direct<3>("add_rel_pos")},
  };
}

}  // namespace test_ops::ggml
