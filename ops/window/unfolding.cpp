// IM2COL, IM2COL_3D and COL2IM_1D: the patches of an input as rows, and back.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/movement/movement.hpp"
#include "ops/require.hpp"
#include "ops/window/window.hpp"

namespace test_ops {
namespace {

/// Only the shape of the kernel counts. Its values stay poison, which shows if they are read.
void draw_unfolded(const Sample& sample, const Type& destination) {
  draw_moved_values(sample, 1, destination);
}

RoundRobin<std::array<Type, 2>> kernel_and_result_types() {
  return RoundRobin<std::array<Type, 2>>(
      {{Type{}, Type{}}, {type_named("f16"), type_named("f16")}, {type_named("f16"), Type{}}});
}

struct Unfold {
  static constexpr std::string_view name = "IM2COL";
  static constexpr Axes axes = row_axes;

  Type type_input{};
  Type type_kernel = type_named("f16");
  Type dst_type{};
  Shape ne_input{10, 10, 3, 1};
  Shape ne_kernel{3, 3, 3, 1};
  /// Their lengths and taps come from the shapes.
  Slide across{.padding = 1};
  Slide down{.padding = 1};
  /// Otherwise the second dimension has the channels, and the third the batches.
  bool two_dimensions = true;

  Fields fields() {
    return {{"type_input", &type_input},
            {"type_kernel", &type_kernel},
            {"dst_type", &dst_type, Shown::always},
            {"ne_input", ne_input, Shown::always},
            {"ne_kernel", ne_kernel, Shown::always},
            {"s0", &across.stride},
            {"s1", &down.stride},
            {"p0", &across.padding},
            {"p1", &down.padding},
            {"d0", &across.dilation},
            {"d1", &down.dilation},
            {"is_2D", &two_dimensions}};
  }

  Graph graph() const {
    return single_node(*this, {{type_kernel, ne_kernel}, {type_input, ne_input}});
  }

  void generate(const Sample& sample) const { draw_unfolded(sample, dst_type); }

  static std::vector<Unfold> suite(const SuiteRequest& request) {
    std::vector<Unfold> cases;
    auto types = kernel_and_result_types();
    for (const size_t dimensions : {1, 2}) {
      for (const Window& form : window_forms(request, dimensions)) {
        const auto& [x, y, z] = form.slides;
        const auto [kernel, destination] = types.next();
        cases.push_back(dimensions == 1 ? Unfold{Type{},
                                                 kernel,
                                                 destination,
                                                 {x.length, form.channels, form.batches, 1},
                                                 {x.taps, form.channels, 1, 1},
                                                 x,
                                                 y,
                                                 false}
                                        : Unfold{Type{},
                                                 kernel,
                                                 destination,
                                                 {x.length, y.length, form.channels, form.batches},
                                                 {x.taps, y.taps, form.channels, 1},
                                                 x,
                                                 y});
      }
    }
    return cases;
  }
};

struct UnfoldVolume {
  static constexpr std::string_view name = "IM2COL_3D";
  static constexpr Axes axes = row_axes;

  Type type_input{};
  Type type_kernel = type_named("f16");
  Type dst_type{};
  /// The last has the channels of each batch. With too few for one batch, the result is empty.
  Shape ne_input{10, 10, 10, 9};
  Shape ne_kernel{3, 3, 3, 1};
  int64_t channels = 3;
  /// Their lengths and taps come from the shapes.
  std::array<Slide, 3> slides{};
  /// The input is a corner that is 2 smaller in each dimension.
  bool v = false;

  Fields fields() {
    Fields result = {{"type_input", &type_input},
                     {"type_kernel", &type_kernel},
                     {"dst_type", &dst_type, Shown::always},
                     {"ne_input", ne_input, Shown::always},
                     {"ne_kernel", ne_kernel, Shown::always},
                     {"IC", &channels, Shown::always}};
    add_slide_fields(result, slides);
    result.push_back({"v", &v});
    return result;
  }

  Graph graph() const {
    require_positive("ne_input", ne_input);
    Shape ne = ne_input;
    for (int64_t& size : ne) size -= v ? 2 : 0;
    Graph result = dense_inputs(ops::im2col_3d, {{type_kernel, ne_kernel}});
    result.add_input("x", type_input, ne_input, ne);
    return single_node(ops::im2col_3d, std::move(result), *this);
  }

  void generate(const Sample& sample) const { draw_unfolded(sample, dst_type); }

  static std::vector<UnfoldVolume> suite(const SuiteRequest& request) {
    std::vector<UnfoldVolume> cases;
    auto types = kernel_and_result_types();
    for (const Window& form : window_forms(request, 3)) {
      const auto& [x, y, z] = form.slides;
      const auto [kernel, destination] = types.next();
      const bool corner = cases.size() % 4 == 1 && form.batches < 1000 && form.volume() < 10000;
      Shape ne = {x.length, y.length, z.length, form.channels * form.batches};
      for (int64_t& size : ne) size += corner ? 2 : 0;
      cases.push_back({Type{},
                       kernel,
                       destination,
                       ne,
                       {x.taps, y.taps, z.taps, form.channels},
                       form.channels,
                       form.slides,
                       corner});
    }
    // An empty result: nothing may be written.
    if (cases.size() > 4) cases.push_back({.ne_input = {5, 5, 5, 2}});
    return cases;
  }
};

/// Adds overlapping patches into a signal for each channel.
struct Fold {
  static constexpr std::string_view name = "COL2IM_1D";
  static constexpr Axes axes = row_axes;

  Type type{};
  Window window{{Slide{7, 4, 2}}, 3, 1, true};
  /// The input starts one element into its storage.
  bool view = false;

  Fields fields() {
    Slide& slide = window.slides[0];
    return {{"type", &type, Shown::always},
            {"K", &slide.taps, Shown::always},
            {"OC", &window.channels, Shown::always},
            {"T_in", &slide.length, Shown::always},
            {"s0", &slide.stride},
            {"p0", &slide.padding},
            later_key("view", &view)};
  }

  Graph graph() const {
    Graph result = dense_inputs(
        ops::col2im_1d,
        {{type, {checked_product({window.taps(), window.channels}), window.volume(), 1, 1}}});
    misalign(result, 0, view ? 1 : 0);
    return single_node(ops::col2im_1d, std::move(result), *this);
  }

  double work() const {
    return elementwise_work({window.output_size(), window.channels, 1 + window.taps() / 8, 1});
  }
  static void generate(const Sample& sample) { draw_terms(sample, 0); }

  static std::vector<Fold> suite(const SuiteRequest& request) {
    std::vector<Fold> cases;
    RoundRobin<Type> types({Type{}, type_named("f16"), Type{}, type_named("bf16")});
    for (const Window& form : window_forms(request, 1)) {
      Slide slide = form.slides[0];
      slide.dilation = 1;
      slide.padding = std::min(slide.padding, (slide.length - 1) / 2);
      cases.push_back({types.next(), {{slide}, form.channels * form.batches, 1, true}});
    }
    return cases;
  }
};

}  // namespace

void add_unfolding_ops(Recipes& ops) {
  ops.push_back(describe(Family::window, Unfold{}));
  ops.push_back(describe(Family::window, UnfoldVolume{}));
  ops.push_back(describe(Family::window, Fold{}));
}

}  // namespace test_ops
