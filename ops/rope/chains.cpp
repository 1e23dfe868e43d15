// ROPE_BACK, and the chains around ROPE that backends fuse.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/movement/movement.hpp"
#include "ops/reduction/norm_data.hpp"
#include "ops/require.hpp"
#include "ops/rope/rope.hpp"

namespace test_ops {
namespace {

/// Turns each pair back.
struct RopeBack : Rope {
  static constexpr std::string_view name = "ROPE_BACK";

  Graph graph() const { return single_node(ops::rope_back, inputs(), *this); }

  static std::vector<RopeBack> suite(const SuiteRequest& request) {
    std::vector<RopeBack> cases;
    for (const Rope& forward : Rope::suite(request)) {
      if (!forward.inplace) cases.push_back({forward});
    }
    return cases;
  }
};

/// The first three inputs must be ROPE's.
View add_rotation(Graph& graph, const View& x, Rope rope) {
  return graph.apply("turned", ops::rope,
                     {x, graph.inputs[Rope::positions], graph.inputs[Rope::frequency_factors]},
                     settings_for(ops::rope, rope.fields()));
}

/// Adds two inputs, and puts the heads of each token in one row of a cache, as llama.cpp does.
View add_cache_write(Graph& graph, const View& turned, const Type& type, const Type& index_type,
                     int64_t capacity) {
  const auto [lanes, heads, tokens, one] = turned.layout.shape;
  const View numbers = graph.add_input("places", index_type, {tokens, 1, 1, 1});
  const View cache =
      graph.add_input("cache", type, {lanes * heads, checked_product({tokens, capacity}), 1, 1});
  const View rows{turned.storage, Layout::dense(Type{}, {lanes * heads, tokens, 1, 1})};
  return graph.apply("cache", ops::set_rows, {rows, numbers, cache});
}

void draw_cache(const Sample& sample) {
  const auto last = static_cast<uint16_t>(sample.operands.inputs.size() - 1);
  draw_row_numbers(sample, last - 1, sample.input(last).shape[1], true);
  draw_terms(sample, last);
}

/// Heads at the edges of tiles, and counts of heads and tokens at those of a launch.
std::vector<Shape> head_shapes(int64_t longest) {
  std::vector<Shape> shapes = {{8, 1025, 1, 1}, {8, 1, 1025, 2}, {8, 1, 65537, 1}};
  for (const int64_t pairs : tile_edges(longest / 2, false)) shapes.push_back({2 * pairs, 3, 2, 3});
  return shapes;
}

struct RopeIntoCache {
  static constexpr std::string_view name = "ROPE_SET_ROWS";
  static constexpr Axes axes = row_axes;

  /// Of the cache.
  Type type{};
  Type type_idx = type_named("i64");
  /// The last is how many times the tokens fit into the cache.
  Shape ne_a{128, 32, 1, 1};
  int64_t mode = Rope::normal;
  bool shift = false;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"type_idx", &type_idx},
            {"ne_a", ne_a, Shown::always},
            choice_field("mode", mode, Rotation::modes),
            {"shift", &shift, Shown::never}};
  }

  Rope rope() const {
    Rope op{
        .ne_a = {ne_a[0], ne_a[1], ne_a[2], 1}, .n_dims = ne_a[0], .mode = mode, .shift = shift};
    if (op.has_sections()) std::tie(op.fs, op.ef, op.af) = std::tuple(1.4245F, 0.7465F, 1.4245F);
    return op;
  }

  Graph graph() const {
    Graph result;
    const View x = result.add_input("x", Type{}, rope().ne_a);
    rope().add_angle_inputs(result);
    result.outputs = {
        add_cache_write(result, add_rotation(result, x, rope()), type, type_idx, ne_a[3])};
    return result;
  }

  std::string missing_variant() const { return unless_one_of(type, {"f32", "f16", "bf16"}); }

  void generate(const Sample& sample) const {
    rope().generate(sample);
    draw_cache(sample);
  }

  static std::vector<RopeIntoCache> suite(const SuiteRequest& request) {
    SuiteCases<RopeIntoCache> cases;
    std::vector<RopeIntoCache> kernels;
    for (const Choice& kind : Rotation::modes) {
      for (const Type& each : {Type{}, type_named("f16")}) {
        cases.quick.push_back({each, type_named("i64"), {40, 3, 5, 2}, kind.number});
        cases.standard.push_back({each, type_named("i32"), {40, 3, 5, 2}, kind.number});
        if (kind.number <= Rope::neox) kernels.push_back(cases.quick.back());
      }
    }
    RoundRobin<RopeIntoCache> turns(kernels);
    for (const Shape& shape : head_shapes(1024))
      cases.standard.emplace_back(turns.next()).ne_a = shape;
    return cases.of(request);
  }
};

/// rope(rms_norm(a) * b), as the queries and keys of Qwen3 have it.
struct NormedRope {
  static constexpr std::string_view name = "RMS_NORM_MUL_ROPE";
  static constexpr Axes axes = row_axes;

  /// The last is how many times the tokens fit into the cache.
  Shape ne{128, 4, 2, 1};
  float eps = 1e-6F;
  /// b and c are added to a first.
  bool multi_add = false;
  /// The result goes into an f16 cache.
  bool set_rows = false;
  /// All rows have one weight, in place of b.
  bool broadcast = false;
  int64_t mode = Rope::normal;
  bool shift = false;

  Fields fields() {
    return {{"ne", ne, Shown::always},      {"eps", &eps},
            {"multi_add", &multi_add},      {"set_rows", &set_rows},
            {"broadcast", &broadcast},      choice_field("mode", mode, Rotation::modes),
            {"shift", &shift, Shown::never}};
  }

  Rope rope() const {
    return {.ne_a = {ne[0], ne[1], ne[2], 1}, .n_dims = ne[0], .mode = mode, .shift = shift};
  }

  Graph graph() const {
    require_positive("ne", ne);
    const Shape shape = rope().ne_a;
    Graph result;
    View x = result.add_input("a", Type{}, shape);
    rope().add_angle_inputs(result);
    const View b = result.add_input("b", Type{}, shape);
    const View c = result.add_input("c", Type{}, shape);
    const View row = result.add_input("weight", Type{}, {ne[0], 1, 1, 1});
    if (multi_add)
      x = result.apply("sum", ops::add, {result.apply("sum with b", ops::add, {x, b}), c});
    x = result.apply("norm", ops::rms_norm, {x}, {{"eps", eps}});
    x = add_rotation(result, result.apply("scaled norm", ops::mul, {x, broadcast ? row : b}),
                     rope());
    result.outputs = {
        set_rows ? add_cache_write(result, x, type_named("f16"), type_named("i64"), ne[3]) : x};
    return result;
  }

  void generate(const Sample& sample) const {
    rope().generate(sample);
    draw_norm_rows(sample, {eps});
    for (const uint16_t input : {3, 4}) draw_norm_addend(sample, input, {eps});
    draw_terms(sample, 5);
    if (set_rows) draw_cache(sample);
  }

  static std::vector<NormedRope> suite(const SuiteRequest& request) {
    SuiteCases<NormedRope> cases;
    for (int form = 0; form < 16; ++form) {
      cases.standard.push_back({{40, 3, 5, 2},
                                1e-6F,
                                (form & 1) != 0,
                                (form & 2) != 0,
                                (form & 4) != 0,
                                form < 8 ? Rope::normal : Rope::neox});
    }
    cases.quick = {cases.standard[4], cases.standard[15]};
    RoundRobin<NormedRope> turns({cases.standard[4], cases.standard[6], cases.standard[8],
                                  cases.standard[12], cases.standard[14]});
    for (const Shape& shape : head_shapes(8192))
      cases.standard.emplace_back(turns.next()).ne = shape;
    cases.standard.push_back({.broadcast = true, .mode = Rope::interleaved_multi});
    return cases.of(request);
  }
};

}  // namespace

void add_rope_chains(Recipes& ops) {
  ops.push_back(describe(Family::rope, RopeBack{}));
  ops.push_back(describe(Family::rope, RopeIntoCache{}));
  ops.push_back(describe(Family::rope, NormedRope{}));
}

}  // namespace test_ops
