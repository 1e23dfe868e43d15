// GROUP_NORM, and the chains around a norm that backends fuse.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/reduction/norm_data.hpp"
#include "ops/reduction/rms_norm_mul_add.hpp"

namespace test_ops {
namespace {

View add_weight_and_bias(Graph& graph, const View& norm) {
  const View scaled = graph.apply("scaled norm", ops::mul, {norm, graph.inputs[1]});
  return graph.apply("out", ops::add, {scaled, graph.inputs[2]});
}

/// NORM_MUL_ADD is norm(a + b + c) * b + c, and ADD_RMS_NORM is rms_norm(a + b).
struct NormChain {
  static constexpr Axes axes = row_axes;

  std::string_view name;
  Type type{};
  /// The shape of b and c.
  Shape ne{64, 5, 4, 3};
  float eps = 1e-6F;
  /// a is several times as large.
  bool broadcast = false;

  bool centres() const { return name == "NORM_MUL_ADD"; }
  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne", ne, Shown::always},
            {"eps", &eps},
            {"broadcast", &broadcast}};
  }

  Graph graph() const {
    const Shape growth = centres() ? Shape{1, 2, 2, 2} : Shape{2, 3, 3, 4};
    Graph result;
    const View a = result.add_input("a", type, broadcast ? scaled_shape(ne, growth) : ne);
    View sum = result.apply("sum with b", ops::add, {a, result.add_input("b", type, ne)});
    if (centres())
      sum = result.apply("sum with c", ops::add, {sum, result.add_input("c", type, ne)});
    const View norm =
        result.apply("norm", centres() ? ops::norm : ops::rms_norm, {sum}, {{"eps", eps}});
    result.outputs = {centres() ? add_weight_and_bias(result, norm) : norm};
    return result;
  }

  void generate(const Sample& sample) const { draw_norm_chain(sample, {eps, centres()}); }

  std::vector<NormChain> suite(const SuiteRequest& request) const {
    std::vector<NormChain> cases;
    for (const RmsNormMulAdd& like : RmsNormMulAdd::suite(request)) {
      // A row of a few values may have next to no variance.
      if (!centres() || like.ne[0] > 2)
        cases.push_back({name, like.type, like.ne, like.eps, like.broadcast});
    }
    return cases;
  }
};

/// NORM over all the pixels of a group of channels. GROUP_NORM_MUL_ADD then has a weight and a
/// bias.
struct GroupNorm {
  static constexpr Axes axes = image_axes;

  std::string_view name;
  Type type{};
  Shape ne{64, 64, 320, 1};
  int64_t num_groups = 32;
  float eps = 1e-6F;

  bool is_chain() const { return name != ops::group_norm.name; }
  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne", ne, Shown::always},
            {"num_groups", &num_groups, Shown::always},
            {"eps", &eps}};
  }

  Graph graph() const {
    Graph result;
    const View x = result.add_input("x", type, ne);
    result.outputs = {
        result.apply("norm", ops::group_norm, {x}, {{"num_groups", num_groups}, {"eps", eps}})};
    if (!is_chain()) return result;
    for (const char* label : {"weight", "bias"}) result.add_input(label, type, ne);
    result.outputs = {add_weight_and_bias(result, result.outputs[0])};
    return result;
  }

  void generate(const Sample& sample) const {
    draw_norm_rows(sample, {eps, true});
    for (uint16_t input = 1; is_chain() && input < 3; ++input) draw_terms(sample, input);
  }

  std::vector<GroupNorm> suite(const SuiteRequest& request) const {
    SuiteCases<GroupNorm> cases{
        {{name, Type{}, {9, 5, 12, 1}, 4}, {name, Type{}, {7, 3, 6, 2}, 3, 0.1F}}};
    // A last group that is smaller, or empty; and a group for each channel.
    for (const int64_t groups : {1, 3, 6, 10}) {
      for (const int64_t batches : {1, 3})
        cases.standard.push_back({name, Type{}, {7, 5, 10, batches}, groups});
    }
    RoundRobin<float> epsilons({1e-6F, 1e-5F, 0.1F, 1e-12F});
    for (const int64_t length : tile_edges(4096, false)) {
      if (length > 2)
        cases.standard.push_back({name, Type{}, {length, 1, 3, 1}, 3, epsilons.next()});
    }
    cases.standard.push_back({name, Type{}, {3, 1, 65537, 1}, 65537});
    cases.timing = {{name}};
    return cases.of(request);
  }
};

}  // namespace

void add_norm_chains(Recipes& ops) {
  ops.push_back(describe(Family::reduction, NormChain{"NORM_MUL_ADD"}));
  ops.push_back(describe(Family::reduction, NormChain{"ADD_RMS_NORM"}));
  ops.push_back(describe(Family::reduction, GroupNorm{"GROUP_NORM"}));
  ops.push_back(describe(Family::reduction, GroupNorm{"GROUP_NORM_MUL_ADD"}));
}

}  // namespace test_ops
