// TRI, DIAG, DIAG_MASK_INF and FILL: matrices with constants in some places.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/movement/movement.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// Square matrices at the edges of tiles, and many small ones.
std::vector<Shape> square_shapes(const SuiteRequest& request) {
  std::vector<Shape> shapes = {{7, 7, 3, 2}, {2, 2, 65537, 1}, {2, 2, 1, 65537}};
  for (const int64_t size : tile_edges(request.thorough() ? 2048 : 256, false))
    shapes.push_back({size, size, 1, 1});
  return shapes;
}

struct Triangle {
  static constexpr std::string_view name = "TRI";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne{10, 10, 4, 3};
  /// The part that is kept.
  int64_t tri_type = 0;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne", ne, Shown::always},
            choice_field("tri_type", tri_type, triangle_kinds)};
  }

  Graph graph() const { return single_node(*this, {{type, ne}}); }

  void generate(const Sample& sample) const { draw_moved_values(sample, 0, type); }

  static std::vector<Triangle> suite(const SuiteRequest& request) {
    SuiteCases<Triangle> cases;
    for (const Choice& kind : triangle_kinds) cases.quick.push_back({.tri_type = kind.number});
    RoundRobin<int64_t> turns({0, 1, 2, 3});
    for (const Shape& shape : square_shapes(request))
      cases.standard.push_back({Type{}, shape, turns.next()});
    return cases.of(request);
  }
};

/// Each row becomes the diagonal of a matrix.
struct Diagonal {
  static constexpr std::string_view name = "DIAG";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne{10, 1, 4, 3};

  Fields fields() { return {{"type", &type, Shown::always}, {"ne", ne, Shown::always}}; }

  Graph graph() const { return single_node(*this, {{type, ne}}); }

  void generate(const Sample& sample) const { draw_moved_values(sample, 0, type); }

  static std::vector<Diagonal> suite(const SuiteRequest& request) {
    SuiteCases<Diagonal> cases{{{}}};
    for (const Shape& shape : square_shapes(request))
      cases.standard.push_back({Type{}, {shape[0], 1, shape[2], shape[3]}});
    return cases.of(request);
  }
};

struct CausalMask {
  static constexpr std::string_view name = "DIAG_MASK_INF";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne{10, 10, 3, 2};
  /// Row j keeps its first n_past + j + 1 lanes.
  int64_t n_past = 5;

  Fields fields() {
    return {{"type", &type, Shown::always}, {"ne", ne, Shown::always}, {"n_past", &n_past}};
  }

  Graph graph() const { return single_node(*this, {{type, ne}}); }

  static void generate(const Sample& sample) { draw_terms(sample, 0); }

  static std::vector<CausalMask> suite(const SuiteRequest& request) {
    SuiteCases<CausalMask> cases{{{}, {Type{}, {13, 7, 3, 2}, 0}}, {{.n_past = 11}}};
    for (const Shape& shape : edge_shapes(request))
      cases.standard.push_back({Type{}, shape, shape[0] / 3});
    return cases.of(request);
  }
};

struct Fill {
  static constexpr std::string_view name = "FILL";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne{10, 10, 4, 3};
  float c = 0;
  bool inplace = false;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne", ne, Shown::always},
            {"c", &c, Shown::always},
            {"inplace", &inplace, Shown::never}};
  }

  Graph graph() const { return single_node(*this, {{type, ne}}); }

  void generate(const Sample& sample) const { draw_moved_values(sample, 0, type); }

  static std::vector<Fill> suite(const SuiteRequest& request) {
    SuiteCases<Fill> cases{{{.c = 0.1F}, {.inplace = true}}};
    RoundRobin<Fill> fills({{.c = -1e30F},
                            {.type = type_named("f16"), .c = 0.1F},
                            {.c = 3.3F},
                            {.c = -0.7F, .inplace = true}});
    for (const Shape& shape : edge_shapes(request))
      cases.standard.emplace_back(fills.next()).ne = shape;
    return cases.of(request);
  }
};

}  // namespace

void add_masking_ops(Recipes& ops) {
  ops.push_back(describe(Family::movement, Triangle{}));
  ops.push_back(describe(Family::movement, Diagonal{}));
  ops.push_back(describe(Family::movement, CausalMask{}));
  ops.push_back(describe(Family::movement, Fill{}));
}

}  // namespace test_ops
