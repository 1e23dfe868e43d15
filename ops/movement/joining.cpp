// CONCAT and REPEAT: tensors laid side by side.
#include "ops/cases/groups.hpp"
#include "ops/movement/movement.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

struct Concat {
  static constexpr std::string_view name = "CONCAT";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne_a{10, 5, 5, 5};
  /// The size of b in the dimension along which the two are joined.
  int64_t ne_b_d = 5;
  int64_t dim = 2;
  /// A sum of flags: 1 and 2 put gaps between the rows of a and of b, 4 and 8 between their
  /// batches. With 16 and no gaps, b is transposed in memory.
  int64_t v = 0;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne_a", ne_a, Shown::always},
            {"ne_b_d", &ne_b_d, Shown::always},
            {"dim", &dim, Shown::always},
            on_request_if(v >= 16, {"v", &v})};
  }

  Graph graph() const {
    require(dim >= 0 && dim < 4, "dim must be from 0 to 3");
    require(v >= 0 && v < 32, "v must be from 0 to 31");
    Shape ne = ne_a;
    ne[dim] = ne_b_d;
    Graph result;
    result.add_input("a", type, scaled_shape(ne_a, growth(1, {2, 4, 3, 1}, {1, 1, 2, 4})), ne_a);
    if (v >= 16 && (v & 10) == 0) {
      require(!type.quantized(), "blocks cannot be transposed");
      const View columns = result.add_input("b", type, {ne[1], ne[0], ne[2], ne[3]});
      result.inputs[1] = permuted(columns, {1, 0, 2, 3});
    } else {
      result.add_input("b", type, scaled_shape(ne, growth(2, {3, 2, 4, 1}, {1, 1, 3, 2})), ne);
    }
    return single_node(ops::concat, std::move(result), *this);
  }

  Shape growth(int64_t flag, const Shape& of_rows, const Shape& of_batches) const {
    return (v & flag) != 0 ? of_rows : (v & 4 * flag) != 0 ? of_batches : Shape{1, 1, 1, 1};
  }

  void generate(const Sample& sample) const {
    for (const uint16_t input : {0, 1}) draw_moved_values(sample, input, type);
  }

  static std::vector<Concat> suite(const SuiteRequest& request) {
    SuiteCases<Concat> cases;
    for (int64_t axis = 0; axis < 4; ++axis) {
      cases.quick.push_back({Type{}, {11, 5, 3, 2}, 7, axis, axis});
      for (const char* label : {"f32", "f16", "bf16", "i8", "i16", "i32", "i64", "q4_0", "q8_0"}) {
        const Type& each = type_named(label);
        for (const int64_t gaps : {0, 1, 2, 12})
          cases.standard.push_back(
              {each, {3 * each.block_size, 5, 7, 2}, 4 * each.block_size, axis, gaps});
      }
    }
    RoundRobin<int64_t> along({0, 1, 0, 2, 3});
    for (const Shape& ne : edge_shapes(request))
      cases.standard.push_back({Type{}, ne, 1, along.next()});
    return cases.of(request);
  }
};

struct Repeat {
  static constexpr std::string_view name = "REPEAT";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne{10, 5, 4, 3};
  Shape nr{2, 2, 2, 2};

  Fields fields() {
    return {{"type", &type, Shown::always}, {"ne", ne, Shown::always}, {"nr", nr, Shown::always}};
  }

  Graph graph() const { return single_node(*this, {{type, ne}}); }

  void generate(const Sample& sample) const { draw_moved_values(sample, 0, type); }

  static std::vector<Repeat> suite(const SuiteRequest& request) {
    SuiteCases<Repeat> cases;
    for (const char* label : {"f32", "f16", "bf16", "i16", "i32"})
      cases.quick.push_back({type_named(label), {7, 5, 3, 2}, {2, 3, 1, 2}});
    RoundRobin<Shape> counts(
        {{2, 1, 1, 1}, {1, 3, 1, 1}, {1, 1, 2, 1}, {1, 1, 1, 2}, {1, 1, 1, 1}});
    for (const Shape& shape : edge_shapes(request)) {
      cases.standard.push_back({Type{}, shape, counts.next()});
      cases.standard.push_back({Type{}, {1, 1, 1, 1}, shape});
    }
    return cases.of(request);
  }
};

}  // namespace

void add_joining_ops(Recipes& ops) {
  ops.push_back(describe(Family::movement, Concat{}));
  ops.push_back(describe(Family::movement, Repeat{}));
}

}  // namespace test_ops
