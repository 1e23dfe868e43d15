// SET and ACC: a tensor put into a part of another, or added to it.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/movement/movement.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

Settings view_settings(const Shape& strides, int64_t offset) {
  return {{"nb1", strides[1]}, {"nb2", strides[2]}, {"nb3", strides[3]}, {"offset", offset}};
}

struct Set {
  static constexpr std::string_view name = "SET";
  static constexpr Axes axes = row_axes;

  Type type_src{};
  Type type_dst{};
  Shape ne{6, 5, 4, 3};
  /// The destination is twice as large in this many dimensions, and the source starts a quarter in.
  int64_t dim = 1;
  bool inplace = false;
  /// The source keeps its shape in the destination. Otherwise it fills one stretch of it.
  bool strided = false;

  Fields fields() {
    return {{"type_src", &type_src, Shown::always},
            {"type_dst", &type_dst},
            {"ne", ne, Shown::always},
            {"dim", &dim, Shown::always},
            {"inplace", &inplace},
            {"strided", &strided, Shown::never}};
  }

  Graph graph() const {
    require(dim >= 0 && dim <= 4, "dim must be from 0 to 4");
    Shape growth{1, 1, 1, 1};
    std::fill_n(growth.begin(), dim, 2);
    Graph result;
    const Layout to = result.add_input("destination", type_dst, scaled_shape(ne, growth)).layout;
    const Layout from = result.add_input("source", type_src, ne).layout;
    int64_t offset = 0;
    for (int64_t i = 0; i < dim; ++i) offset += ne[i] / 2 * to.strides[i];
    return single_node(ops::set, std::move(result), *this,
                       view_settings(strided ? to.strides : from.strides, offset));
  }

  void generate(const Sample& sample) const {
    for (const uint16_t input : {0, 1}) draw_moved_values(sample, input, type_dst);
  }

  static std::vector<Set> suite(const SuiteRequest& request) {
    SuiteCases<Set> cases{
        {{}, {type_named("i32"), type_named("i32"), {7, 5, 3, 2}, 3, true, true}}};
    for (const Type& type : {Type{}, type_named("i32")}) {
      for (int64_t dimensions = 0; dimensions <= 4; ++dimensions) {
        for (const int form : {0, 1, 2, 3})
          cases.standard.push_back(
              {type, type, {7, 5, 3, 2}, dimensions, form % 2 == 1, form >= 2});
      }
    }
    for (const Shape& shape : edge_shapes(request))
      cases.standard.push_back({.ne = shape, .strided = true});
    return cases.of(request);
  }
};

struct Accumulate {
  static constexpr std::string_view name = "ACC";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne_a{256, 17, 2, 3};
  Shape ne_b{256, 16, 2, 3};
  /// b is a view, from the second row on, of a tensor that is one larger in this dimension.
  int64_t stride_dim = -1;
  /// Where b meets a.
  Shape start{};
  bool inplace = false;

  Fields fields() {
    return {{"type", &type, Shown::always}, {"ne_a", ne_a, Shown::always},
            {"ne_b", ne_b, Shown::always},  {"stride_dim", &stride_dim},
            {"start", start, Shown::never}, {"inplace", &inplace, Shown::never}};
  }

  Graph graph() const {
    require(stride_dim >= -1 && stride_dim <= 3, "stride_dim must be from -1 to 3");
    Graph result;
    const Layout a = result.add_input("a", type, ne_a).layout;
    int64_t offset = 0;
    for (size_t i = 0; i < start.size(); ++i) {
      require(start[i] >= 0 && ne_b[i] <= ne_a[i] - start[i], "b must lie within a, from start on");
      offset += start[i] * a.strides[i];
    }
    Shape stored = ne_b;
    if (stride_dim > 0) ++stored[stride_dim];
    View b = result.add_input("b", type, stored, ne_b);
    if (stride_dim > 0) b.offset = b.layout.strides[1];
    result.inputs[1] = b;
    return single_node(ops::acc, std::move(result), *this, view_settings(a.strides, offset));
  }

  static void generate(const Sample& sample) { draw_all_terms(sample); }

  static std::vector<Accumulate> suite(const SuiteRequest& request) {
    SuiteCases<Accumulate> cases{{{Type{}, {37, 7, 4, 3}, {30, 5, 3, 2}}}};
    for (const int64_t gaps : {-1, 1, 2, 3}) {
      for (const Shape& corner : {Shape{}, {5, 2, 1, 1}, {0, 1, 0, 0}}) {
        for (const bool in_place : {false, true})
          cases.standard.push_back({Type{}, {37, 7, 4, 3}, {30, 5, 3, 2}, gaps, corner, in_place});
      }
    }
    for (const Shape& ne : edge_shapes(request))
      cases.standard.push_back({Type{}, {ne[0] + 1, ne[1], ne[2], ne[3]}, ne, -1, {1, 0, 0, 0}});
    return cases.of(request);
  }
};

}  // namespace

void add_inserting_ops(Recipes& ops) {
  ops.push_back(describe(Family::movement, Set{}));
  ops.push_back(describe(Family::movement, Accumulate{}));
}

}  // namespace test_ops
