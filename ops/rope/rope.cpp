#include "ops/rope/rope.hpp"

namespace test_ops {
namespace {

constexpr std::array<Choice, 3> rope_views = {
    {{"dense", Rope::dense}, {"corner", Rope::corner}, {"second_half", Rope::second_half}}};

}  // namespace

Fields Rope::fields() {
  return {{"type", &type, Shown::always},
          {"ne_a", ne_a, Shown::always},
          {"n_dims", &n_dims, Shown::always},
          choice_field("mode", mode, Rotation::modes),
          {"n_ctx", &n_ctx},
          {"fs", &fs},
          {"ef", &ef},
          {"af", &af},
          {"ff", &ff},
          choice_field("v", v, rope_views),
          {"inplace", &inplace},
          {"n_offs", &n_offs},
          {"freq_base", &freq_base, Shown::never},
          {"n_ctx_orig", &n_ctx_orig, Shown::never},
          {"beta_fast", &beta_fast, Shown::never},
          {"beta_slow", &beta_slow, Shown::never},
          {"sections", sections, Shown::never},
          {"shift", &shift, Shown::never}};
}

Graph Rope::inputs() const {
  require_positive("ne_a", ne_a);
  require_choice("v", v, rope_views);
  const Shape growth = v == corner ? Shape{2, 4, 3, 1} : Shape{v == second_half ? 2 : 1, 1, 1, 1};
  Graph result;
  View x = result.add_corner("x", type, scaled_shape(ne_a, growth), ne_a);
  if (v == second_half) x.offset = type.bytes(ne_a[0]);
  result.inputs = {x};
  add_angle_inputs(result);
  return result;
}

void Rope::add_angle_inputs(Graph& graph) const {
  require(n_dims >= 2, "n_dims={} must be 2 or more", n_dims);
  graph.add_input("positions", type_named("i32"), {ne_a[2] * (has_sections() ? 4 : 1), 1, 1, 1});
  if (ff) graph.add_input("factors", Type{}, {n_dims / 2, 1, 1, 1});
  graph.inputs.resize(frequency_factors + 1);
}

double Rope::work() const {
  return (v == corner ? 200 : 80) *
         static_cast<double>((ne_a[0] + 8) * (ne_a[1] + 4) * ne_a[2] * ne_a[3]);
}

}  // namespace test_ops
