// PAD, PAD_REFLECT_1D and ROLL: a tensor moved within a frame.
#include "ops/cases/groups.hpp"
#include "ops/movement/movement.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// With zeros, or with what lies at the other end of each dimension.
struct Pad {
  static constexpr std::string_view name = "PAD";
  static constexpr Axes axes = row_axes;

  enum Transform { whole, halved, transposed };
  static constexpr std::array<Choice, 3> transforms = {
      {{"whole", whole}, {"halved", halved}, {"transposed", transposed}}};

  Type type{};
  Shape ne_a{512, 512, 1, 1};
  /// Before and after each dimension.
  std::array<int64_t, 8> sides{};
  int64_t tfrm = whole;
  bool circular = false;
  /// More after the first two dimensions. test-backend-ops has a test with only these.
  int64_t pad_0 = 0;
  int64_t pad_1 = 0;

  Fields fields() {
    const bool brief = sides == decltype(sides){} && tfrm == whole;
    const Shown if_brief = brief ? Shown::in_peer_text : Shown::never;
    const Shown if_full = brief ? Shown::never : Shown::in_peer_text;
    Fields result = {{"type", &type, Shown::always},
                     {"ne_a", ne_a, Shown::always},
                     {"pad_0", &pad_0, if_brief},
                     {"pad_1", &pad_1, if_brief}};
    for (size_t i = 0; i < sides.size(); ++i)
      result.push_back({padding_names[i], &sides[i], if_full});
    result.push_back({"tfrm", &tfrm, if_full, false, transforms});
    result.push_back({"circular", &circular});
    return result;
  }

  Graph graph() const {
    require_choice("tfrm", tfrm, transforms);
    require_counts("each padding", {sides[1], sides[3], pad_0, pad_1}, 0);
    Graph result;
    View x = result.add_input("x", type, ne_a);
    if (tfrm == transposed) x = permuted(x, {2, 1, 0, 3});
    for (int64_t& size : x.layout.shape) size = tfrm == halved ? (size + 1) / 2 : size;
    result.inputs = {x};
    return single_node(ops::pad, std::move(result), *this,
                       {{"rp0", sides[1] + pad_0}, {"rp1", sides[3] + pad_1}});
  }

  void generate(const Sample& sample) const { draw_moved_values(sample, 0, type); }

  static std::vector<Pad> suite(const SuiteRequest& request) {
    SuiteCases<Pad> cases;
    for (const bool around : {false, true}) {
      cases.quick.push_back({Type{}, {11, 7, 5, 3}, {1, 2, 3, 0, 2, 1, 0, 2}, whole, around});
      for (const Transform form : {whole, halved, transposed})
        cases.standard.push_back({Type{}, {13, 9, 7, 5}, {3, 1, 0, 2, 1, 3, 2, 1}, form, around});
      // Wider than the tensor.
      cases.standard.push_back({Type{}, {3, 2, 1, 1}, {0, 7, 0, 5}, whole, around});
      cases.standard.push_back({Type{}, {3, 2, 1, 1}, {7, 0, 5, 0}, whole, around});
    }
    RoundRobin<Pad> frames(
        {{.sides = {0, 1}}, {.sides = {1, 0, 0, 1}}, {.sides = {1, 1}, .circular = true}});
    for (const Shape& ne : edge_shapes(request))
      cases.standard.emplace_back(frames.next()).ne_a = ne;
    return cases.of(request);
  }
};

/// Each row goes on as its mirror image, without repeating the value at its end.
struct PadReflect {
  static constexpr std::string_view name = "PAD_REFLECT_1D";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne_a{512, 34, 2, 1};
  int64_t pad_0 = 10;
  int64_t pad_1 = 9;
  /// The input starts one element into its storage.
  bool view = false;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne_a", ne_a, Shown::always},
            {"pad_0", &pad_0},
            {"pad_1", &pad_1},
            later_key("view", &view)};
  }

  Graph graph() const {
    Graph result = dense_inputs(ops::pad_reflect_1d, {{type, ne_a}});
    misalign(result, 0, view ? 1 : 0);
    return single_node(ops::pad_reflect_1d, std::move(result), *this);
  }

  void generate(const Sample& sample) const { draw_moved_values(sample, 0, type); }

  static std::vector<PadReflect> suite(const SuiteRequest& request) {
    SuiteCases<PadReflect> cases{{{Type{}, {37, 5, 3, 2}}, {Type{}, {4, 3, 1, 1}, 0, 3}}};
    for (const Shape& ne : edge_shapes(request))
      cases.standard.push_back({Type{}, ne, ne[0] - 1, ne[0] / 3});
    return cases.of(request);
  }
};

struct Roll {
  static constexpr std::string_view name = "ROLL";
  static constexpr Axes axes = row_axes;

  /// The tensor in memory, which newer versions of test-backend-ops print as `ne_a`.
  Shape ne{10, 5, 4, 3};
  Shape shifts{3, -2, 1, -1};
  /// Dimensions 1 and 2 are swapped first.
  bool permute = false;

  Fields fields() {
    // test-backend-ops skips a number.
    return {{"shift0", shifts.data(), Shown::always},
            {"shift1", &shifts[1], Shown::always},
            {"shift3", &shifts[2], Shown::always},
            {"shift4", &shifts[3], Shown::always},
            {"permute", &permute},
            {"ne", ne, Shown::never}};
  }

  bool assign_alias(std::string_view key, std::string_view value) {
    if (key == "ne_a") Field{key, ne}.assign(value, {});
    return key == "ne_a";
  }

  Graph graph() const {
    Graph result = dense_inputs(ops::roll, {{Type{}, ne}});
    if (permute) result.inputs[0] = permuted(result.inputs[0].value(), {0, 2, 1, 3});
    return single_node(ops::roll, std::move(result), *this);
  }

  static void generate(const Sample& sample) { draw_moved_values(sample, 0, Type{}); }

  static std::vector<Roll> suite(const SuiteRequest& request) {
    SuiteCases<Roll> cases{{{}, {.shifts = {-9, 4, -3, 2}}}, {{.permute = true}, {.shifts = {}}}};
    RoundRobin<int64_t> signs({1, -1, -1});
    for (const Shape& shape : edge_shapes(request)) {
      Roll& op = cases.standard.emplace_back(Roll{shape});
      std::ranges::transform(shape, op.shifts.begin(),
                             [&](int64_t size) { return signs.next() * (2 * size / 3); });
    }
    return cases.of(request);
  }
};

}  // namespace

void add_padding_ops(Recipes& ops) {
  ops.push_back(describe(Family::movement, Pad{}));
  ops.push_back(describe(Family::movement, PadReflect{}));
  ops.push_back(describe(Family::movement, Roll{}, {.assign_alias = &Roll::assign_alias}));
}

}  // namespace test_ops
