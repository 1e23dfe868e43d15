// The operators of a backward pass, the loss, and the steps of the optimizers.
#include "ops/graph/operators.hpp"

#include "ops/graph/checks.hpp"

namespace test_ops {
namespace {

Layout like_both(const Node& node) {
  require_shape(node, 1, node.shape(0));
  return like_first_float(node);
}

/// The gradient of an op's input, from that of its result and one tensor of the forward pass.
Operator row_gradient(std::string_view name, std::string_view summary, OperandSchema forward,
                      std::vector<Attribute> attributes,
                      Layout (*result)(const Node&) = like_both) {
  return {.name = name,
          .family = Family::training,
          .summary = summary,
          .operands = {{"gradient", forward.strides}, std::move(forward)},
          .attributes = std::move(attributes),
          .result = result,
          .types = {"f32"}};
}

Layout table_gradient(const Node& node) {
  const auto [lanes, rows, batches, outer] = node.shape(0);
  require_counts("m", {node.integer("m")});
  require_shape(node, 0, {lanes, rows, 1, 1});
  require_operand(node, 1, type_named("i32"), {std::min(node.shape(1)[0], rows), 1, 1, 1});
  return f32_result({lanes, node.integer("m"), 1, 1});
}

Layout loss_gradient(const Node& node) {
  require_shape(node, 0, {1, 1, 1, 1});
  require_shape(node, 2, node.shape(1));
  return Layout::dense(node.type(1), node.shape(1));
}

template <int64_t Count>
Layout stepped_weights(const Node& node) {
  const size_t settings = node.inputs.size() - 1;
  for (size_t i = 1; i < settings; ++i) require_shape(node, i, node.shape(0));
  require_shape(node, settings, {Count, 1, 1, 1});
  return like_first(node);
}

}  // namespace

const Operator ops::gradient{
    .name = "GRADIENT", .family = Family::training, .summary = "", .operands = {}};

const Operator ops::silu_back =
    row_gradient("SILU_BACK", "The gradient of SILU", {"x", Strides::even_rows}, {});
const Operator ops::sigmoid_back =
    row_gradient("SIGMOID_BACK", "The gradient of SIGMOID", {"x", Strides::even_rows}, {});
const Operator ops::rms_norm_back = row_gradient("RMS_NORM_BACK", "The gradient of RMS_NORM", {"x"},
                                                 {{"eps", 1e-6F}}, [](const Node& node) {
                                                   require_eps(node.real("eps"));
                                                   return like_both(node);
                                                 });
const Operator ops::soft_max_back =
    row_gradient("SOFT_MAX_BACK", "The gradient of SOFT_MAX, on which max_bias has no effect",
                 {"probabilities", Strides::dense, OperandRole::fractions},
                 {{"scale", 1.0F}, {"max_bias", 0.0F}});

const Operator ops::repeat_back{
    .name = "REPEAT_BACK",
    .family = Family::training,
    .summary = "Adds up the copies that REPEAT makes of a tensor of the shape ne",
    .operands = {{"gradient"}},
    .attributes = {required("ne", Shape{})},
    .result =
        [](const Node& node) {
          require_repeats("each size of ne must divide that of the gradient", node.get<Shape>("ne"),
                          node.shape(0));
          return shaped(node, node.get<Shape>("ne"));
        },
    .types = {"f32"},
    .trained = {0}};

const Operator ops::get_rows_back{
    .name = "GET_ROWS_BACK",
    .family = Family::training,
    .summary = "Adds each row to the row that GET_ROWS took it from, in a table of m",
    .operands = {{"gradient", Strides::dense},
                 {"numbers", Strides::dense, OperandRole::row_numbers}},
    .attributes = {{"m", 5}},
    .result = table_gradient,
    .types = {"f32", "f16"},
    .bound = [](const Node& node) { return node.integer("m"); }};

const Operator ops::cross_entropy_loss{
    .name = "CROSS_ENTROPY_LOSS",
    .family = Family::training,
    .summary = "The mean over the rows of the cross entropy of labels with softmax(logits)",
    .operands = {{"logits", Strides::dense}, {"labels", Strides::dense, OperandRole::fractions}},
    .result =
        [](const Node& node) {
          require_shape(node, 1, node.shape(0));
          return shaped(node, {1, 1, 1, 1});
        },
    .types = {"f32"},
    .traits = {Trait::sums_exponentials},
    .trained = {0}};

const Operator ops::cross_entropy_loss_back{
    .name = "CROSS_ENTROPY_LOSS_BACK",
    .family = Family::training,
    .summary = "The gradient of CROSS_ENTROPY_LOSS",
    .operands = {{"gradient"},
                 {"logits", Strides::dense},
                 {"labels", Strides::dense, OperandRole::fractions}},
    .result = loss_gradient,
    .types = {"f32"}};

const Operator ops::opt_step_adamw{
    .name = "OPT_STEP_ADAMW",
    .family = Family::training,
    .summary = "A step of AdamW, which updates the weights and both running means",
    .operands = {{"weights", Strides::dense},
                 {"gradient", Strides::dense},
                 {"mean", Strides::dense},
                 {"mean square", Strides::dense, OperandRole::positive},
                 {"settings", Strides::dense, OperandRole::fractions}},
    .result = stepped_weights<7>,
    .types = {"f32"},
    .in_place = InPlace::always,
    .parts = [](const Node& node) {
      return std::vector{node.output, node.inputs[2].value(), node.inputs[3].value()};
    }};

const Operator ops::opt_step_sgd{.name = "OPT_STEP_SGD",
                                 .family = Family::training,
                                 .summary = "A step of gradient descent with weight decay",
                                 .operands = {{"weights", Strides::dense},
                                              {"gradient", Strides::dense},
                                              {"settings", Strides::dense, OperandRole::fractions}},
                                 .result = stepped_weights<2>,
                                 .types = {"f32"},
                                 .in_place = InPlace::always};

}  // namespace test_ops
