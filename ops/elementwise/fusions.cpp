// The chains of elementwise ops that backends fuse.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// The edge shapes of the family, without views: a fused kernel has tails of its own.
template <typename P>
std::vector<P> in_dense_forms(P op, const SuiteRequest& request, bool with_f16) {
  std::vector<P> cases;
  for (const ElementwiseForm& form : elementwise_forms(request)) {
    op.type = with_f16 ? form.type : Type{};
    op.ne = form.shape;
    cases.push_back(op);
  }
  return cases;
}

struct ReluSquare {
  static constexpr std::string_view name = "RELU_SQR";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne{128, 2, 2, 2};

  Fields fields() { return {{"type", &type, Shown::always}, {"ne", ne, Shown::always}}; }

  Graph graph() const {
    Graph result;
    const View relu = result.apply("relu", ops::relu, {result.add_input("x", type, ne)});
    result.outputs = {result.apply("out", ops::sqr, {relu})};
    return result;
  }

  static void generate(const Sample& sample) { draw_arguments(sample, 0, {}, 8); }
  static std::vector<ReluSquare> suite(const SuiteRequest& request) {
    return in_dense_forms(ReluSquare{}, request, true);
  }
};

/// softcap * tanh(x / softcap)
struct Softcap {
  static constexpr std::string_view name = "SOFTCAP";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne{10, 10, 10, 10};
  float softcap = 30;

  Fields fields() {
    return {{"type", &type, Shown::always}, {"ne", ne, Shown::always}, {"softcap", &softcap}};
  }

  Graph graph() const {
    require(softcap >= 0.01F && softcap <= 1e4F, "softcap must be from 0.01 to 1e4");
    Graph result;
    const View x = result.add_input("x", type, ne);
    const View scaled = result.apply("scaled", ops::scale, {x}, {{"scale", 1 / softcap}});
    const View capped = result.apply("tanh", ops::tanh, {scaled});
    result.outputs = {result.apply("out", ops::scale, {capped}, {{"scale", softcap}})};
    return result;
  }

  void generate(const Sample& sample) const {
    draw_arguments(sample, 0, {{softcap, -softcap}}, 3 * softcap);
  }
  static std::vector<Softcap> suite(const SuiteRequest& request) {
    return in_dense_forms(Softcap{}, request, false);
  }
};

/// x + sin(a x)^2 * b, with an a and a b for each row of a matrix.
struct Snake {
  static constexpr std::string_view name = "SNAKE_FUSE";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne{256, 192, 1, 1};

  Fields fields() { return {{"type", &type, Shown::always}, {"ne", ne, Shown::always}}; }

  Graph graph() const {
    Graph result;
    const View x = result.add_input("x", type, ne);
    const View a = result.add_input("a", Type{}, {1, ne[1], 1, 1});
    const View b = result.add_input("b", Type{}, {1, ne[1], 1, 1});
    View wave = result.apply("angle", ops::mul, {x, a});
    wave = result.apply("sine", ops::sin, {wave});
    wave = result.apply("square", ops::sqr, {wave});
    wave = result.apply("wave", ops::mul, {wave, b});
    result.outputs = {result.apply("out", ops::add, {x, wave})};
    return result;
  }

  static void generate(const Sample& sample) {
    draw_terms(sample, 0);
    draw_between(sample, 1, 0.1F, 3);
    draw_terms(sample, 2);
  }

  static std::vector<Snake> suite(const SuiteRequest& request) {
    std::vector<Snake> cases = in_dense_forms(Snake{}, request, true);
    if (!cases.empty()) cases.push_back({type_named("bf16"), {37, 5, 1, 1}});
    return cases;
  }
};

/// activation(a) * b
struct UnaryProduct {
  static constexpr std::array<std::string_view, 3> names = {"SILU_MUL", "SIGMOID_MUL",
                                                            "SOFTPLUS_MUL"};
  static constexpr Axes axes = row_axes;

  enum Arrangement { packed, pad_unary, pad_other, halves, strided_dim1, bcast };
  static constexpr std::array<Choice, 6> arrangements = {{{"packed", packed},
                                                          {"pad_unary", pad_unary},
                                                          {"pad_other", pad_other},
                                                          {"halves", halves},
                                                          {"strided_dim1", strided_dim1},
                                                          {"bcast", bcast}}};
  enum Tail { nothing, reuse, consumer };
  static constexpr std::array<Choice, 3> tails = {
      {{"", nothing}, {"reuse", reuse}, {"consumer", consumer}}};

  std::string_view name;
  Type type{};
  Shape ne{128, 2, 2, 2};
  /// The activation is the product's second operand.
  bool swap = false;
  int64_t layout = packed;
  /// What is then added: the activation again, which forbids the fusion, or b.
  int64_t tail = nothing;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne", ne, Shown::always},
            {"swap", &swap},
            named_field("layout", layout, arrangements),
            named_field("tail", tail, tails)};
  }

  void add_operands(Graph& graph) const {
    const Shape same{1, 1, 1, 1};
    const Shape wider{3, 1, 1, 1};
    const std::array growth = {same, wider, same, Shape{2, 1, 1, 1}, Shape{1, 3, 1, 1}, same};
    const View a = graph.add_input("a", type, scaled_shape(ne, growth.at(layout)), ne);
    if (layout == halves) {
      graph.inputs = {View{a.storage, a.layout, type.bytes(ne[0])}, a};
    } else if (layout == bcast) {
      graph.add_input("b", type, {ne[0], 1, 1, 1});
    } else {
      graph.add_input("b", type, scaled_shape(ne, layout == pad_other ? wider : same), ne);
    }
  }

  Graph graph() const {
    require_choice("layout", layout, arrangements);
    require_choice("tail", tail, tails);
    Graph result;
    add_operands(result);
    const View b = result.inputs[1].value();
    const View active = result.apply("activation", operator_named(name.substr(0, name.find('_'))),
                                     {result.inputs[0]});
    View out = result.apply("product", ops::mul,
                            swap && layout != bcast ? Inputs{b, active} : Inputs{active, b});
    if (tail != nothing) out = result.apply("sum", ops::add, {out, tail == reuse ? active : b});
    result.outputs = {out};
    return result;
  }

  static void generate(const Sample& sample) {
    draw_arguments(sample, 0, {{20, -20, 88.72F, -88.72F}}, 8);
    draw_terms(sample, 1);
  }

  std::vector<UnaryProduct> suite(const SuiteRequest& request) const {
    std::vector<UnaryProduct> cases = in_dense_forms(*this, request, true);
    SuiteCases<UnaryProduct> more;
    for (const Type& each : {Type{}, type_named("f16")}) {
      for (const Choice& arrangement : arrangements) {
        for (const bool second : {false, true})
          more.standard.push_back({name, each, {37, 5, 3, 2}, second, arrangement.number});
      }
      for (const Tail added : {reuse, consumer})
        more.quick.push_back({name, each, {37, 5, 3, 2}, false, packed, added});
    }
    std::ranges::move(more.of(request), std::back_inserter(cases));
    return cases;
  }
};

}  // namespace

void add_elementwise_fusions(Recipes& ops) {
  ops.push_back(describe(Family::elementwise, ReluSquare{}));
  ops.push_back(describe(Family::elementwise, Softcap{}));
  ops.push_back(describe(Family::elementwise, Snake{}));
  for (const std::string_view name : UnaryProduct::names)
    ops.push_back(describe(Family::elementwise, UnaryProduct{name}));
}

}  // namespace test_ops
