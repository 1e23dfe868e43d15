#include "ops/rope/rope.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "ops/require.hpp"

namespace test_ops {
namespace {

/// An f32 holds every position below this.
constexpr int64_t longest_context = 1 << 24;

constexpr std::array<Choice, 3> rope_views = {
    {{"dense", Rope::dense}, {"corner", Rope::corner}, {"second_half", Rope::second_half}}};

void check_rope_parameters(const Rope& op) {
  require_positive("ne_a", op.ne_a);
  require_floats(Rope::name, op.type);
  require(std::ranges::count(Rope::modes, op.mode, &Choice::number) > 0,
          "mode must be 0 (normal), 2 (NeoX), 8, 24 or 40");
  require(op.n_dims >= 2 && op.n_offs >= 0 && op.n_dims <= op.ne_a[0] - op.n_offs,
          "n_dims={} must be 2 or more, and lie within the row of {} from n_offs={} on", op.n_dims,
          op.ne_a[0], op.n_offs);
  require((op.ne_a[0] | op.n_dims | op.n_offs) % 2 == 0 && op.ne_a[0] <= INT32_MAX,
          "the row's length, n_dims and n_offs must be even, and below 2^31");
  require(op.n_ctx >= 1 && op.n_ctx <= longest_context && op.n_ctx_orig >= 0 &&
              op.n_ctx_orig <= longest_context,
          "n_ctx must be from 1 to 2^24, and n_ctx_orig from 0");
  require(op.fs >= 1e-4F && op.fs <= 16, "fs must be from 1e-4 to 16");
  require(op.ef >= 0 && op.ef <= 1, "ef must be from 0 to 1");
  require(op.af >= 0 && op.af <= 16, "af must be from 0 to 16");
  require(op.freq_base >= 2, "freq_base must be 2 or more");
  require(op.beta_fast > 0 && op.beta_slow > 0, "beta_fast and beta_slow must be above 0");
  require(op.v >= 0 && op.v <= 2, "v must be 0, 1 or 2");
  require_counts("each section", {std::ranges::min(op.sections), std::ranges::max(op.sections)}, 0);
  require(op.has_sections() || op.sections == Shape{}, "sections need mode 8, 24 or 40");
}

}  // namespace

Fields Rope::fields() {
  return {{"type", &type, Shown::always},
          {"ne_a", ne_a, Shown::always},
          {"n_dims", &n_dims, Shown::always},
          choice_field("mode", mode, Rope::modes),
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

Graph Rope::graph() const {
  check_rope_parameters(*this);
  const Shape growth = v == corner ? Shape{2, 4, 3, 1} : Shape{v == second_half ? 2 : 1, 1, 1, 1};
  Graph result;
  View x = result.add_corner("x", type, scaled_shape(ne_a, growth), ne_a);
  if (v == second_half) x.offset = type.bytes(ne_a[0]);
  result.inputs = {x};
  add_angle_inputs(result);
  result.set_single_node(name, inplace ? x : result.add_storage("out", type, ne_a), *this);
  return result;
}

void Rope::add_angle_inputs(Graph& graph) const {
  check_rope_parameters(*this);
  graph.add_input("positions", type_named("i32"), {ne_a[2] * (has_sections() ? 4 : 1), 1, 1, 1});
  if (ff) graph.add_input("factors", Type{}, {n_dims / 2, 1, 1, 1});
  graph.inputs.resize(frequency_factors + 1);
}

Shape Rope::section_sizes() const {
  if (sections != Shape{} || !has_sections()) return sections;
  return mode == vision ? Shape{n_dims / 4, n_dims / 4, 0, 0}
                        : Shape{n_dims / 3, n_dims / 3, n_dims / 3, 0};
}

Pair Rope::section_of(int64_t pair) const {
  if (!has_sections()) return {0, pair};
  const Shape sizes = section_sizes();
  int64_t place = pair % std::reduce(sizes.begin(), sizes.end());
  // The first three positions take turns, each until its section is used up.
  if (mode == interleaved_multi) return {place / 3 < sizes[place % 3] ? place % 3 : 3, pair};
  int64_t section = 0;
  while (place >= sizes[section]) place -= sizes[section++];
  return {section, mode == vision ? place : pair};
}

std::string Rope::missing_variant() const {
  const Shape sizes = section_sizes();
  if (has_sections() && (sizes[0] == 0 || std::reduce(sizes.begin(), sizes.end()) > ne_a[0]))
    return "sections that start empty, or outnumber the lanes";
  if (mode == vision && (n_dims != ne_a[0] || n_dims % 4 != 0 || sizes[2] + sizes[3] > 0))
    return "vision RoPE but on whole rows of a multiple of 4, in two sections";
  for (const float turns : {beta_fast, beta_slow}) {
    const double end = pair_that_turns(turns);
    // Backends round the ramp's ends to whole pairs, each with a logarithm of its own.
    if (ef != 0 &&
        std::abs(end - std::round(end)) < 1e-6 * (static_cast<double>(n_dims) + std::abs(end)))
      return "a YaRN ramp whose end may round either way";
  }
  return {};
}

double Rope::work() const {
  return (v == corner ? 200 : 80) *
         static_cast<double>((ne_a[0] + 8) * (ne_a[1] + 4) * ne_a[2] * ne_a[3]);
}

double Rope::pair_that_turns(double turns) const {
  return static_cast<double>(period()) / 2 *
         std::log(static_cast<double>(n_ctx_orig) / (2 * std::numbers::pi * turns)) /
         std::log(double{freq_base});
}

}  // namespace test_ops
