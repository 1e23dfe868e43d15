// The ops that only a backward pass has.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/movement/movement.hpp"

namespace test_ops {
namespace {

/// The gradient of an op's input, from that of its result and one tensor of the forward pass.
struct RowGradient {
  static constexpr Axes axes = row_axes;

  std::string_view name;
  Type type{};
  Shape ne{64, 5, 4, 3};
  /// SILU_BACK ignores it.
  float eps = 1e-6F;
  float scale = 1;
  /// It has no effect on the gradient, and some backends refuse it.
  float max_bias = 0;

  bool of_soft_max() const { return name == ops::soft_max_back.name; }

  Fields fields() {
    Fields result = {{"type", &type, Shown::always}, {"ne", ne, Shown::always}};
    if (of_soft_max()) {
      result.insert(result.end(), {{"scale", &scale}, {"max_bias", &max_bias}});
    } else if (name != ops::sigmoid_back.name) {
      result.push_back({"eps", &eps});
    }
    return result;
  }

  Graph graph() const { return single_node(*this, {{type, ne}, {type, ne}}); }

  double work() const { return 2 * elementwise_work(graph()); }

  void generate(const Sample& sample) const {
    draw_terms(sample, 0);
    if (of_soft_max()) return draw_probabilities(sample, 1);
    if (name == ops::rms_norm_back.name) return draw_terms(sample, 1);
    // SILU has its lowest point near -1.278.
    draw_arguments(sample, 1, {{-1.2784645F, 17, 88.72F, -88.72F}}, 8);
  }

  std::vector<RowGradient> suite(const SuiteRequest& request) const {
    SuiteCases<RowGradient> cases{{{name}, {name, Type{}, {37, 3, 1, 1}, 0.1F, 0.3F}}};
    RoundRobin<float> epsilons({1e-6F, 0, 0.1F, 1e-4F});
    RoundRobin<float> scales({1, 0.125F, 3});
    // Over one or two lanes, a norm or a soft max has next to no gradient.
    for (const Shape& shape :
         edge_shapes(request, of_soft_max() || name == ops::rms_norm_back.name ? 3 : 1))
      cases.standard.push_back({name, Type{}, shape, epsilons.next(), scales.next()});
    return cases.of(request);
  }
};

/// Adds up the copies that REPEAT makes.
struct RepeatBack {
  static constexpr std::string_view name = "REPEAT_BACK";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne{8, 6, 4, 2};
  Shape nr{2, 2, 2, 2};
  /// Only the first half of the copies along each dimension is taken.
  bool v = false;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne", ne, Shown::always},
            {"nr", nr, Shown::always},
            {"v", &v}};
  }

  Graph graph() const {
    require_positive("ne", ne);
    require_positive("nr", nr);
    Shape taken = nr;
    for (int64_t& count : taken) count = v ? std::max<int64_t>(count / 2, 1) : count;
    Graph result;
    result.add_input("gradient", type, scaled_shape(ne, nr), scaled_shape(ne, taken));
    return single_node(ops::repeat_back, std::move(result), *this);
  }

  static void generate(const Sample& sample) { draw_terms(sample, 0, 0.25F); }

  static std::vector<RepeatBack> suite(const SuiteRequest& request) {
    SuiteCases<RepeatBack> cases{
        {{Type{}, {7, 5, 3, 2}, {2, 3, 1, 2}}, {Type{}, {7, 5, 3, 2}, {4, 1, 6, 1}, true}}};
    RoundRobin<Shape> counts(
        {{2, 1, 1, 1}, {1, 3, 1, 1}, {1, 1, 2, 1}, {1, 1, 1, 2}, {1, 1, 1, 1}});
    for (const Shape& shape : edge_shapes(request)) {
      cases.standard.push_back({Type{}, shape, counts.next()});
      if (std::ranges::max(shape) <= 1025) cases.standard.push_back({Type{}, {2, 1, 1, 1}, shape});
    }
    return cases.of(request);
  }
};

/// Adds each row to the row of a table that GET_ROWS took it from.
struct GetRowsBack {
  static constexpr std::string_view name = "GET_ROWS_BACK";
  static constexpr Axes axes = row_axes;

  Type type{};
  /// The table has m rows of n values, of which r were picked.
  int64_t n = 10;
  int64_t m = 5;
  int64_t r = 3;
  int64_t b = 1;
  /// Only the first half of the numbers is used.
  bool v = false;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"n", &n, Shown::always},
            {"m", &m, Shown::always},
            {"r", &r, Shown::always},
            {"b", &b},
            {"v", &v}};
  }

  Graph graph() const {
    Graph result;
    result.add_input("gradient", type, {n, r, 1, 1});
    result.add_input("numbers", type_named("i32"), {r, 1, 1, 1}, {v ? r / 2 : r, 1, 1, 1});
    return single_node(ops::get_rows_back, std::move(result), *this);
  }

  std::string missing_variant() const { return b == 1 ? "" : "batches"; }

  void generate(const Sample& sample) const {
    draw_terms(sample, 0);
    draw_row_numbers(sample, 1, m, false);
  }

  static std::vector<GetRowsBack> suite(const SuiteRequest& request) {
    SuiteCases<GetRowsBack> cases{{{Type{}, 37, 5, 9}, {type_named("f16"), 37, 11, 10, 1, true}},
                                  {{Type{}, 2, 70001, 9}, {Type{}, 2, 1025, 4097}}};
    for (const int64_t size : tile_edges(1024, false)) {
      cases.standard.push_back({Type{}, size, 5, 7});
      cases.standard.push_back({Type{}, 3, 7, size + 1, 1, size % 2 == 0});
    }
    return cases.of(request);
  }
};

}  // namespace

void add_backward_ops(Recipes& ops) {
  for (const std::string_view name :
       {"SILU_BACK", "SIGMOID_BACK", "RMS_NORM_BACK", "SOFT_MAX_BACK"})
    ops.push_back(describe(Family::training, RowGradient{name}));
  ops.push_back(describe(Family::training, RepeatBack{}));
  ops.push_back(describe(Family::training, GetRowsBack{}));
}

}  // namespace test_ops
