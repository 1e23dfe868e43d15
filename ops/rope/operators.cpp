#include "ops/graph/operators.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/graph/checks.hpp"
#include "ops/rope/rotation.hpp"

namespace test_ops {
namespace {

/// All lanes turn. The sections are those of test-backend-ops: three equal ones, or two for vision.
void complete_rotation(Node& node) {
  if (node.integer("n_dims") == 0) node.set("n_dims", node.shape(0)[0]);
  const int64_t lanes = node.integer("n_dims");
  const int64_t mode = node.integer("mode");
  if (node.get<Shape>("sections") != Shape{} || !Rotation::has_sections(mode)) return;
  node.set("sections", mode == Rotation::vision ? Shape{lanes / 4, lanes / 4, 0, 0}
                                                : Shape{lanes / 3, lanes / 3, lanes / 3, 0});
}

void check_frequencies(const Node& node) {
  // An f32 holds every position below this.
  constexpr int64_t longest_context = 1 << 24;
  const auto lies_in = [&](const char* name, auto least, auto most) {
    const auto value = node.get<decltype(most)>(name);
    return value >= least && value <= most;
  };
  require(lies_in("n_ctx", 1, longest_context) && lies_in("n_ctx_orig", 0, longest_context),
          "n_ctx must be from 1 to 2^24, and n_ctx_orig from 0");
  require(lies_in("fs", 1e-4F, 16.0F), "fs must be from 1e-4 to 16");
  require(lies_in("ef", 0.0F, 1.0F), "ef must be from 0 to 1");
  require(lies_in("af", 0.0F, 16.0F), "af must be from 0 to 16");
  require(node.real("freq_base") >= 2, "freq_base must be 2 or more");
  require(node.real("ef") == 0 || (node.real("beta_fast") > 0 && node.real("beta_slow") > 0),
          "with ef above 0, beta_fast and beta_slow must be above 0");
}

Layout rotated_result(const Node& node) {
  check_frequencies(node);
  const Rotation turned(node);
  const auto [lanes, heads, tokens, batches] = node.shape(0);
  const bool has_sections = Rotation::has_sections(turned.mode);
  require(turned.n_dims >= 2 && turned.n_offs >= 0 && turned.n_dims <= lanes - turned.n_offs,
          "n_dims={} must be 2 or more, and lie within the row of {} from n_offs={} on",
          turned.n_dims, lanes, turned.n_offs);
  require((lanes | turned.n_dims | turned.n_offs) % 2 == 0 && lanes <= INT32_MAX,
          "the row's length, n_dims and n_offs must be even, and below 2^31");
  require_counts("each section",
                 {std::ranges::min(turned.sections), std::ranges::max(turned.sections)}, 0);
  require(has_sections || turned.sections == Shape{}, "sections need mode 8, 24 or 40");
  require_operand(node, 1, type_named("i32"), {tokens * (has_sections ? 4 : 1), 1, 1, 1});
  require_operand(node, 2, Type{}, {turned.n_dims / 2, 1, 1, 1});
  return like_first_float(node);
}

std::string missing_rotation(const Node& node) {
  const Rotation turned(node);
  const Shape& sizes = turned.sections;
  const int64_t lanes = node.shape(0)[0];
  if (Rotation::has_sections(turned.mode) &&
      (sizes[0] == 0 || std::reduce(sizes.begin(), sizes.end()) > lanes))
    return "sections that start empty, or outnumber the lanes";
  if (turned.mode == Rotation::vision &&
      (turned.n_dims != lanes || lanes % 4 != 0 || sizes[2] + sizes[3] > 0))
    return "vision RoPE but on whole rows of a multiple of 4, in two sections";
  if (!node.flag("truncate")) return {};
  // Backends round the ramp's ends to whole pairs.
  for (const double end : turned.ramp) {
    if (node.real("ef") != 0 && std::abs(end - std::round(end)) < turned.ramp_error(end))
      return "a YaRN ramp whose end may round either way";
  }
  return {};
}

Operator rotating(std::string_view name, std::string_view summary, InPlace in_place,
                  std::vector<size_t> trained) {
  return {.name = name,
          .family = Family::rope,
          .summary = summary,
          .operands = {{"x"},
                       {"positions", Strides::dense, OperandRole::positions},
                       {"factors", Strides::dense, OperandRole::positive, true}},
          .attributes = {{"n_dims", 0},
                         {"mode", 0, Rotation::modes},
                         {"n_offs", 0},
                         {"sections", Shape{}},
                         {"freq_base", 10000.0F},
                         // YaRN's: ggml's freq_scale, ext_factor and attn_factor, and its ramp.
                         {"fs", 1.0F},
                         {"ef", 0.0F},
                         {"af", 1.0F},
                         {"n_ctx_orig", 0},
                         {"beta_fast", 1.0F},
                         {"beta_slow", 1.0F},
                         {"truncate", true},
                         // These two only say which positions are drawn.
                         {"n_ctx", 512},
                         {"shift", false}},
          .result = rotated_result,
          .in_place = in_place,
          .trained = std::move(trained),
          .kernel_types = {"f32", "f16", "bf16"},
          .complete = complete_rotation,
          .missing_variant = missing_rotation,
          .bound = [](const Node& node) { return node.integer("n_ctx"); }};
}

}  // namespace

const Operator ops::rope =
    rotating("ROPE", "Turns pairs of lanes by angles that grow with the token's position",
             InPlace::allowed, {0});
const Operator ops::rope_back = rotating("ROPE_BACK", "Turns each pair back", InPlace::never, {});

}  // namespace test_ops
