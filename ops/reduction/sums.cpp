// SUM, SUM_ROWS, MEAN and CUMSUM.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// The edge shapes, and rows long enough for kernels to split them.
std::vector<Shape> shapes_to_sum(const SuiteRequest& request) {
  std::vector<Shape> shapes = edge_shapes(request);
  for (const int64_t length : around({2048, 4096, 32768})) shapes.push_back({length, 2, 1, 1});
  shapes.push_back({70001, 1, 1, 1});
  return shapes;
}

/// A sum near zero would say little.
void draw_summands(const Sample& sample) {
  draw_terms(sample, 0, 0.25F);
}

/// With `slice`, only every second matrix is taken, and none of the first batch.
View add_summands(Graph& graph, const Type& type, const Shape& ne, bool slice) {
  View x = graph.add_input("x", type, ne);
  if (!slice) return x;
  require(std::min(ne[2], ne[3]) >= 2, "slice=1 needs dimensions 2 and 3 to be 2 or more");
  x.layout.shape = {ne[0], ne[1], ne[2] / 2, ne[3] - 1};
  x.layout.strides[2] *= 2;
  x.offset = x.layout.strides[3];
  return x;
}

struct SumOfAll {
  static constexpr std::string_view name = "SUM";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne{10, 5, 4, 3};
  Shape permute{};
  bool slice = false;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne", ne, Shown::always},
            {"permute", permute, Shown::never},
            later_key("slice", &slice)};
  }

  Graph graph() const {
    Graph result;
    result.inputs = {permuted(add_summands(result, type, ne, slice), permute)};
    return single_node(ops::sum, std::move(result), *this);
  }

  static void generate(const Sample& sample) { draw_summands(sample); }

  static std::vector<SumOfAll> suite(const SuiteRequest& request) {
    SuiteCases<SumOfAll> cases{{{}, {Type{}, {11, 5, 6, 3}, {0, 2, 1, 3}}}};
    for (const Shape& order : {Shape{0, 3, 2, 1}, {0, 1, 3, 2}, {1, 0, 2, 3}})
      cases.standard.push_back({Type{}, {11, 5, 6, 3}, order});
    for (const Shape& shape : shapes_to_sum(request)) cases.standard.push_back({Type{}, shape});
    return cases.of(request);
  }
};

/// The ops that add along each row.
struct RowSums {
  static constexpr Axes axes = row_axes;

  std::string_view name;
  Type type{};
  Shape ne{10, 5, 4, 3};
  /// Dimensions 1, 2 and 3 become 2, 3 and 1.
  bool permute = false;
  bool slice = false;

  Fields fields() {
    Fields result = {{"type", &type, Shown::always}, {"ne", ne, Shown::always}};
    if (name == ops::sum_rows.name)
      result.insert(result.end(), {{"permute", &permute}, {"slice", &slice}});
    if (name == ops::mean.name)
      result.insert(result.end(), {later_key("permute", &permute), later_key("slice", &slice)});
    return result;
  }

  Graph graph() const {
    Graph result;
    View x = add_summands(result, type, ne, slice);
    if (permute) x = permuted(x, {0, 2, 3, 1});
    result.inputs = {x};
    return single_node(operator_named(name), std::move(result), *this);
  }

  static void generate(const Sample& sample) { draw_summands(sample); }

  std::vector<RowSums> suite(const SuiteRequest& request) const {
    SuiteCases<RowSums> cases{{{name}, {name, Type{}, {133, 3, 1, 1}}}};
    for (const Shape& shape : shapes_to_sum(request))
      cases.standard.push_back({name, Type{}, shape});
    for (int form = 1; form < 4 && name == ops::sum_rows.name; ++form)
      cases.standard.push_back({name, Type{}, {11, 5, 6, 3}, form % 2 == 1, form >= 2});
    return cases.of(request);
  }
};

}  // namespace

void add_sum_ops(Recipes& ops) {
  ops.push_back(describe(Family::reduction, SumOfAll{}));
  ops.push_back(describe(Family::reduction, RowSums{"SUM_ROWS"}));
  ops.push_back(describe(Family::reduction, RowSums{"MEAN"}));
  ops.push_back(describe(Family::scan, RowSums{"CUMSUM"}));
}

}  // namespace test_ops
