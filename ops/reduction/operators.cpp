// The operators that sum along rows, or divide by such a sum.
#include "ops/graph/operators.hpp"

#include "ops/graph/checks.hpp"
#include "ops/reduction/soft_max.hpp"

namespace test_ops {
namespace {

Layout soft_max_result(const Node& node) {
  using enum SoftMax::Input;
  const auto [lanes, rows, heads, batches] = node.shape(logits);
  require(node.real("max_bias") >= 0 && node.real("max_bias") <= 64,
          "max_bias must be from 0 to 64");
  require(node.has(mask_values) || node.real("max_bias") == 0, "max_bias needs mask=1");
  require(node.real("scale") >= -1e6F && node.real("scale") <= 1e6F,
          "scale must be from -1e6 to 1e6");
  if (node.has(mask_values)) {
    const Layout& mask = node.layout(mask_values);
    require(mask.type.name == "f32" || mask.type.name == "f16", "the mask must be f32 or f16");
    require_shape(node, mask_values, {lanes, rows, mask.shape[2], mask.shape[3]});
    require_repeats("the heads and batches of the mask must divide those of the logits", mask.shape,
                    node.shape(logits));
  }
  require_operand(node, sink_values, Type{}, {heads, 1, 1, 1});
  return like_first_float(node);
}

Layout norm_result(const Node& node) {
  require_eps(node.real("eps"));
  return like_first_float(node);
}

Operator row_norm(std::string_view name, std::string_view summary, float eps,
                  Strides strides = Strides::any, std::vector<size_t> trained = {},
                  TypeNames kernel_types = {"f32"}) {
  return {.name = name,
          .family = Family::reduction,
          .summary = summary,
          .operands = {{"x", strides}},
          .attributes = {{"eps", eps}},
          .result = norm_result,
          .in_place = InPlace::allowed,
          .traits = {Trait::sums_squares},
          .trained = std::move(trained),
          .kernel_types = std::move(kernel_types)};
}

Operator summing(std::string_view name, std::string_view summary, Layout (*result)(const Node&),
                 Strides strides = Strides::whole_rows) {
  return {.name = name,
          .family = Family::reduction,
          .summary = summary,
          .operands = {{"x", strides}},
          .result = result,
          .types = {"f32"},
          .trained = {0}};
}

Layout one_for_each_row(const Node& node) {
  return shaped(node, {1, node.shape(0)[1], node.shape(0)[2], node.shape(0)[3]});
}

/// Checks the streams and the weights that follow them, and gives the shape of one stream.
Shape one_stream(const Node& node, size_t streams) {
  const auto [lanes, count, tokens, outer] = node.shape(streams);
  require_shape(node, streams, {lanes, count, tokens, 1});
  require_shape(node, streams + 1,
                node.is_set("gated") ? node.shape(streams) : Shape{count, tokens, 1, 1});
  return {lanes, tokens, 1, 1};
}

Layout weighed_streams(const Node& node) {
  require(node.flag("gated") || node.real("scale") == 1, "scale needs gated=1");
  return f32_result(one_stream(node, 0));
}

Layout mixed_streams(const Node& node) {
  const Shape& all = node.shape(1);
  require_shape(node, 0, one_stream(node, 1));
  require_shape(node, 3, {all[1], all[1], all[2], 1});
  return f32_result(all);
}

Layout mixing_result(const Node& node) {
  constexpr int64_t streams = 4;
  constexpr int64_t length = (2 + streams) * streams;
  const int64_t tokens = node.shape(0)[1];
  require(node.integer("n_iter") >= 1 && node.integer("n_iter") <= 1000,
          "n_iter must be from 1 to 1000");
  require(node.real("eps") >= 1e-12F && node.real("eps") <= 1, "eps must be from 1e-12 to 1");
  require_shape(node, 0, {length, tokens, 1, 1});
  require_shape(node, 1, {3, 1, 1, 1});
  require_shape(node, 2, {length, 1, 1, 1});
  return f32_result({streams, streams, tokens, 1});
}

}  // namespace

const Operator ops::soft_max{.name = "SOFT_MAX",
                             .family = Family::reduction,
                             .summary = "Along each row: softmax(scale · x + slope(head) · mask)",
                             .operands = {{"x", Strides::dense},
                                          {"mask", Strides::dense, OperandRole::mask, true},
                                          {"sinks", Strides::dense, OperandRole::values, true}},
                             .attributes = {{"scale", 1.0F}, {"max_bias", 0.0F}},
                             .result = soft_max_result,
                             .in_place = InPlace::allowed,
                             .traits = {Trait::never_negative, Trait::scores_experts,
                                        Trait::takes_masked, Trait::sums_exponentials},
                             .trained = {0},
                             .kernel_types = {"f32"}};

const Operator ops::rms_norm = row_norm("RMS_NORM", "Along each row: x / sqrt(mean(x²) + eps)",
                                        1e-6F, Strides::whole_rows, {0}, {"f32", "bf16"});
const Operator ops::norm =
    row_norm("NORM", "Along each row: (x - mean) / sqrt(variance + eps)", 1e-6F);
const Operator ops::l2_norm = row_norm("L2_NORM", "Along each row: x / max(length, eps)", 1e-12F);

const Operator ops::group_norm{.name = "GROUP_NORM",
                               .family = Family::reduction,
                               .summary = "NORM over all the pixels of each group of channels",
                               .operands = {{"x"}},
                               .attributes = {{"num_groups", 32}, {"eps", 1e-6F}},
                               .result =
                                   [](const Node& node) {
                                     require_counts("num_groups", {node.integer("num_groups")});
                                     return norm_result(node);
                                   },
                               .kernel_types = {"f32"}};

const Operator ops::sum = summing(
    "SUM", "The sum of all elements",
    [](const Node& node) {
      return shaped(node, {1, 1, 1, 1});
    },
    Strides::any);
const Operator ops::sum_rows = summing("SUM_ROWS", "The sum of each row", one_for_each_row);
const Operator ops::mean = summing("MEAN", "The mean of each row", one_for_each_row);

const Operator ops::dsv4_hc_pre{.name = "DSV4_HC_PRE",
                                .family = Family::reduction,
                                .summary = "Weighs the residual streams of DeepSeek V4 into one",
                                .operands = {{"streams", Strides::any}, {"weights", Strides::any}},
                                .attributes = {{"scale", 1.0F}, {"gated", false}},
                                .result = weighed_streams,
                                .types = {"f32"}};

const Operator ops::dsv4_hc_post{
    .name = "DSV4_HC_POST",
    .family = Family::reduction,
    .summary = "Adds a layer's weighted result to mixes of the residual streams",
    .operands = {{"x", Strides::any},
                 {"streams", Strides::any},
                 {"weights", Strides::any},
                 {.name = "mixes", .strides = Strides::any, .optional = true}},
    .result = mixed_streams,
    .types = {"f32"}};

const Operator ops::dsv4_hc_comb{
    .name = "DSV4_HC_COMB",
    .family = Family::reduction,
    .summary = "For each token, the mixes of the streams: a soft max, then Sinkhorn's iteration",
    .operands = {{"mixes", Strides::any}, {"scales", Strides::any}, {"base", Strides::any}},
    .attributes = {{"eps", 1e-6F}, {"n_iter", 4}},
    .result = mixing_result,
    .types = {"f32"}};

}  // namespace test_ops
