// The operators that work on each element alone.
#include "ops/graph/operators.hpp"

#include <cmath>

#include "ops/graph/checks.hpp"
#include "ops/product/routing.hpp"

namespace test_ops {
namespace {

enum class Gradient { none, defined };

Operator unary(std::string_view name, std::string_view summary, Gradient gradient = Gradient::none,
               std::vector<Trait> traits = {}) {
  Operator op{.name = name,
              .family = Family::elementwise,
              .summary = summary,
              .operands = {{"x"}},
              .result = like_first_float,
              .in_place = InPlace::allowed,
              .traits = std::move(traits)};
  if (gradient == Gradient::defined) op.trained = {0};
  if (op.has(Trait::rejects_negatives)) op.operands[0].role = OperandRole::positive;
  return op;
}

/// ggml takes only dense tensors for most of these.
Operator with_constants(Operator op, std::vector<Attribute> constants,
                        InPlace in_place = InPlace::allowed,
                        Layout (*result)(const Node&) = like_first_float) {
  op.operands[0].strides = Strides::dense;
  op.attributes = std::move(constants);
  op.in_place = in_place;
  op.result = result;
  return op;
}

Operator on_any_rows(Operator op) {
  op.operands[0].strides = Strides::whole_rows;
  return op;
}

Layout clamped_result(const Node& node) {
  require(node.real("min") <= node.real("max"), "min must not be above max");
  return like_first_float(node);
}

Layout gated_result(const Node& node) {
  Shape shape = like_first_float(node).shape;
  require_operand(node, 1, node.type(0), shape);
  require(node.has(1) || shape[0] >= 2, "a row must hold a gate and a value");
  require(!node.has(1) || !node.flag("swapped"),
          "swapped=1 is about the halves of one tensor, so it excludes a split into two");
  if (!node.has(1)) shape[0] /= 2;
  return shaped(node, shape);
}

Operator gated(std::string_view name, std::string_view summary, std::vector<size_t> trained = {}) {
  return {.name = name,
          .family = Family::elementwise,
          .summary = summary,
          .operands = {{"gate", Strides::even_rows},
                       {.name = "up", .strides = Strides::even_rows, .optional = true}},
          .attributes = {{"swapped", false}},
          .result = gated_result,
          .trained = std::move(trained)};
}

Layout clamped_gate_result(const Node& node) {
  require(node.real("limit") > 0, "limit must be above 0");
  require_operand(node, 1, node.type(0), node.shape(0));
  return like_first_float(node);
}

Layout sloped_gate_result(const Node& node) {
  require(node.real("alpha") > 0 && node.real("alpha") <= 16,
          "alpha must be above 0 and at most 16");
  return clamped_gate_result(node);
}

/// The second operand may also be an f32 beside a narrower first one.
Layout broadcast_result(const Node& node) {
  require_repeats("each size of the second operand must divide that of the first", node.shape(1),
                  node.shape(0));
  if (node.type(1) != Type{}) require_operand(node, 1, node.type(0), node.shape(1));
  return like_first_float(node);
}

Operator binary(std::string_view name, std::string_view summary, std::vector<Trait> traits = {},
                OperandRole second = OperandRole::values) {
  return {.name = name,
          .family = Family::elementwise,
          .summary = summary,
          .operands = {{"a"}, {"b", Strides::any, second}},
          .result = broadcast_result,
          .in_place = InPlace::allowed,
          .traits = std::move(traits),
          .trained = {0, 1}};
}

Layout biased_result(const Node& node) {
  const auto [lanes, used, tokens, outer] = node.shape(0);
  check_routing(node.shape(1)[1], used);
  require_shape(node, 0, {lanes, used, tokens, 1});
  require_shape(node, 1, {lanes, node.shape(1)[1], 1, 1});
  require_operand(node, 2, type_named("i32"), {used, tokens, 1, 1});
  return like_first(node);
}

Layout range_result(const Node& node) {
  // In f32, as ggml counts them.
  const float count = std::ceil((node.real("stop") - node.real("start")) / node.real("step"));
  require(node.real("step") > 0 && count >= 1 && count <= 0x1p30F,
          "the range must have from 1 to 2^30 rising steps");
  return f32_result({static_cast<int64_t>(count), 1, 1, 1});
}

Layout embedding_result(const Node& node) {
  require_counts("dim", {node.integer("dim")});
  require_counts("max_period", {node.integer("max_period")}, 2);
  require(node.layout(0).rows() == 1, "the times must be one row");
  return f32_result({node.integer("dim"), node.shape(0)[0], 1, 1});
}

}  // namespace

const Operator ops::abs = unary("ABS", "abs(x)", Gradient::defined, {Trait::never_negative});
const Operator ops::sgn = unary("SGN", "The sign of x", Gradient::defined);
const Operator ops::neg = unary("NEG", "-x", Gradient::defined);
const Operator ops::step = unary("STEP", "1 where x > 0, otherwise 0", Gradient::defined);
const Operator ops::tanh = unary("TANH", "tanh(x)");
const Operator ops::elu = unary("ELU", "x where x > 0, otherwise exp(x) - 1");
const Operator ops::relu = unary("RELU", "max(x, 0)", Gradient::defined, {Trait::never_negative});
const Operator ops::sigmoid = unary("SIGMOID", "1 / (1 + exp(-x))", Gradient::none,
                                    {Trait::never_negative, Trait::scores_experts});
const Operator ops::gelu = unary("GELU", "GELU, in its form with tanh");
const Operator ops::gelu_quick = unary("GELU_QUICK", "x · sigmoid(1.702 x)");
const Operator ops::gelu_erf = unary("GELU_ERF", "GELU, in its form with erf");
const Operator ops::silu = unary("SILU", "x · sigmoid(x)", Gradient::defined);
const Operator ops::hardswish = unary("HARDSWISH", "x · clamp((x + 3) / 6, 0, 1)");
const Operator ops::hardsigmoid = unary("HARDSIGMOID", "clamp((x + 3) / 6, 0, 1)");
const Operator ops::exp =
    unary("EXP", "exp(x)", Gradient::defined, {Trait::never_negative, Trait::takes_masked});
const Operator ops::expm1 = unary("EXPM1", "exp(x) - 1", Gradient::defined);
const Operator ops::softplus = unary("SOFTPLUS", "log(1 + exp(x))", Gradient::defined,
                                     {Trait::never_negative, Trait::scores_experts});
const Operator ops::floor = unary("FLOOR", "Rounds down");
const Operator ops::ceil = unary("CEIL", "Rounds up");
const Operator ops::round =
    unary("ROUND", "Rounds to the nearest integer, and ties away from zero");
const Operator ops::trunc = unary("TRUNC", "Rounds toward zero");
const Operator ops::sqr = unary("SQR", "x²", Gradient::defined, {Trait::never_negative});
const Operator ops::sqrt =
    unary("SQRT", "sqrt(x)", Gradient::defined,
          {Trait::never_negative, Trait::rejects_negatives, Trait::scores_experts});
const Operator ops::log =
    unary("LOG", "log(x)", Gradient::defined, {Trait::rejects_negatives, Trait::makes_masked});
const Operator ops::sin = unary("SIN", "sin(x)", Gradient::defined);
const Operator ops::cos = unary("COS", "cos(x)", Gradient::defined);

const Operator ops::xielu = with_constants(
    unary("XIELU", "The activation of Apertus, from its constants before their softplus"),
    {{"alpha_n", 4.0F}, {"alpha_p", 20.0F}, {"beta", 0.5F}, {"eps", 1e-7F}});
const Operator ops::leaky_relu =
    with_constants(unary("LEAKY_RELU", "x where x > 0, otherwise negative_slope · x"),
                   {{"negative_slope", 0.1F}}, InPlace::by_default);
const Operator ops::scale = on_any_rows(with_constants(
    unary("SCALE", "scale · x + bias", Gradient::defined), {{"scale", 2.0F}, {"bias", 0.0F}}));
const Operator ops::clamp = on_any_rows(with_constants(unary("CLAMP", "clamp(x, min, max)"),
                                                       {{"min", -0.5F}, {"max", 0.5F}},
                                                       InPlace::by_default, clamped_result));

const Operator ops::reglu = gated("REGLU", "RELU(gate) · up");
const Operator ops::geglu = gated("GEGLU", "GELU(gate) · up");
const Operator ops::swiglu = gated("SWIGLU", "SILU(gate) · up", {0, 1});
const Operator ops::geglu_erf = gated("GEGLU_ERF", "GELU_ERF(gate) · up");
const Operator ops::geglu_quick = gated("GEGLU_QUICK", "GELU_QUICK(gate) · up");
const Operator ops::swiglu_oai{
    .name = "SWIGLU_OAI",
    .family = Family::elementwise,
    .summary = "g · sigmoid(alpha · g) · (clamp(up, ±limit) + 1), with g = min(gate, limit)",
    .operands = {{"gate", Strides::even_rows}, {"up", Strides::even_rows}},
    .attributes = {{"alpha", 1.702F}, {"limit", 7.0F}},
    .result = sloped_gate_result};
const Operator ops::swiglu_clamp{
    .name = "SWIGLU_CLAMP",
    .family = Family::elementwise,
    .summary = "SILU(min(gate, limit)) · clamp(up, ±limit)",
    .operands = {{"gate", Strides::even_rows}, {"up", Strides::even_rows}},
    .attributes = {{"limit", 7.0F}},
    .result = clamped_gate_result};

const Operator ops::add = binary("ADD", "a + b", {Trait::scores_experts, Trait::takes_masked});
const Operator ops::sub = binary("SUB", "a - b");
const Operator ops::mul = binary("MUL", "a · b");
const Operator ops::div = binary("DIV", "a / b", {}, OperandRole::positive);

const Operator ops::add1{.name = "ADD1",
                         .family = Family::elementwise,
                         .summary = "Adds one number to each element",
                         .operands = {{"x", Strides::dense}, {"number"}},
                         .result = [](const Node& node) {
                           require_shape(node, 1, {1, 1, 1, 1});
                           return broadcast_result(node);
                         }};

const Operator ops::add_id{
    .name = "ADD_ID",
    .family = Family::elementwise,
    .summary = "Adds to each row the bias of the expert that it came from",
    .operands = {{"x"}, {"biases"}, {"ids", Strides::any, OperandRole::distinct_row_numbers}},
    .attributes = {{"skip", false}},
    .result = biased_result,
    .types = {"f32"},
    .bound = [](const Node& node) { return node.shape(1)[1]; }};

const Operator ops::arange{.name = "ARANGE",
                           .family = Family::elementwise,
                           .summary = "The numbers from start to below stop, a step apart",
                           .operands = {},
                           .attributes = {{"start", 0.0F}, {"stop", 10.0F}, {"step", 1.0F}},
                           .result = range_result};

const Operator ops::timestep_embedding{
    .name = "TIMESTEP_EMBEDDING",
    .family = Family::elementwise,
    .summary = "For each time, dim / 2 cosines and as many sines, at falling frequencies",
    .operands = {{"times", Strides::dense}},
    .attributes = {{"dim", 320}, {"max_period", 10000}},
    .result = embedding_result,
    .types = {"f32"}};

}  // namespace test_ops
