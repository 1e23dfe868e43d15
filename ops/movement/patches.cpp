// The ops of an image encoder with windowed attention: WIN_PART and WIN_UNPART cut an image into
// square windows and join them again, and the REL_POS ops bias scores by distance.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/movement/movement.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

struct Windows {
  static constexpr Axes axes = row_axes;

  std::string_view name;
  /// The image: channels, width and height.
  Shape ne{8, 10, 7, 1};
  /// The side of a window. Those at the far edges are filled up with zeros.
  int64_t w = 4;

  Fields fields() { return {{"ne", ne, Shown::always}, {"w", &w, Shown::always}}; }

  Graph graph() const {
    if (name == ops::win_part.name) return single_node(*this, {{Type{}, ne}});
    return single_node(*this, {{Type{}, windows_of(ne, w)}}, {{"w0", ne[1]}, {"h0", ne[2]}});
  }

  static void generate(const Sample& sample) { draw_moved_values(sample, 0, Type{}); }

  std::vector<Windows> suite(const SuiteRequest& request) const {
    SuiteCases<Windows> cases{{{name}, {name, {33, 6, 9, 1}, 3}}};
    for (const int64_t side : {1, 2, 7, 14}) {
      for (const Shape& image : {Shape{1, 14, 28, 1}, {65, 15, 13, 1}, {3, 1, 29, 1}})
        cases.standard.push_back({name, image, side});
    }
    return cases.of(request);
  }
};

/// For each pair of points on a line, the row of a table that belongs to their distance.
struct RelativePositions {
  static constexpr std::string_view name = "GET_REL_POS";
  static constexpr Axes axes = row_axes;

  int64_t channels = 8;
  int64_t side = 5;

  Fields fields() {
    return {{"channels", &channels, Shown::always}, {"side", &side, Shown::always}};
  }

  Graph graph() const {
    require_counts("channels and side", {channels, side});
    return single_node(*this, {{type_named("f16"), {channels, 2 * side - 1, 1, 1}}});
  }

  static void generate(const Sample& sample) { draw_moved_values(sample, 0, type_named("f16")); }

  static std::vector<RelativePositions> suite(const SuiteRequest& request) {
    SuiteCases<RelativePositions> cases{{{}}};
    for (const int64_t length : {1, 33, 64}) {
      for (const int64_t points : {1, 2, 14, 33}) cases.standard.push_back({length, points});
    }
    return cases.of(request);
  }
};

/// Adds to the score of each key in a square one bias for its column, and one for its row.
struct PositionBias {
  static constexpr std::string_view name = "ADD_REL_POS";
  static constexpr Axes axes = row_axes;

  /// Of each bias: the side of the square of keys, the queries' width and height, and the heads.
  Shape ne{5, 3, 2, 4};
  bool inplace = false;

  Fields fields() { return {{"ne", ne, Shown::always}, {"inplace", &inplace}}; }

  Graph graph() const {
    require_counts("each size", {ne[0], ne[1], ne[2], ne[3]});
    return single_node(
        *this, {{Type{}, {ne[0] * ne[0], ne[1] * ne[2], ne[3], 1}}, {Type{}, ne}, {Type{}, ne}});
  }

  static void generate(const Sample& sample) { draw_all_terms(sample); }

  static std::vector<PositionBias> suite(const SuiteRequest& request) {
    SuiteCases<PositionBias> cases{{{}}};
    for (const Shape& shape : {Shape{1, 3, 2, 5}, {2, 1, 1, 1}, {14, 14, 14, 3}, {7, 2, 5, 33}}) {
      for (const bool in_place : {false, true}) cases.standard.push_back({shape, in_place});
    }
    return cases.of(request);
  }
};

}  // namespace

void add_patch_ops(Recipes& ops) {
  ops.push_back(describe(Family::movement, Windows{"WIN_PART"}));
  ops.push_back(describe(Family::movement, Windows{"WIN_UNPART"}));
  ops.push_back(describe(Family::movement, RelativePositions{}));
  ops.push_back(describe(Family::movement, PositionBias{}));
}

}  // namespace test_ops
