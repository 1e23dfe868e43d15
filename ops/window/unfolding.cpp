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

std::string missing_unfolding(const Type& input, const Type& kernel, const Type& destination) {
  return unless_f32(input) + unless_one_of(kernel, {"f32", "f16"}) +
         unless_one_of(destination, {"f32", "f16"});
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
    const size_t channels = two_dimensions ? 2 : 1;
    require(ne_input[channels] == ne_kernel[channels], "the kernel must have the input's channels");
    require(two_dimensions || ne_input[3] == 1, "with is_2D=0, the last dimension must be 1");
    Window window{
        {sized(across, ne_input[0], ne_kernel[0])}, ne_input[channels], ne_input[channels + 1]};
    if (two_dimensions) window.slides[1] = sized(down, ne_input[1], ne_kernel[1]);
    window.dimensions = channels;
    window.check();
    Graph result;
    result.add_input("kernel", type_kernel, ne_kernel);
    result.add_input("x", type_input, ne_input);
    Shape shape = {window.channels * window.taps(), window.places(0), window.places(1), 1};
    shape[channels + 1] = window.batches;
    result.set_single_node(name, dst_type, shape, window);
    return result;
  }

  std::string missing_variant() const {
    return missing_unfolding(type_input, type_kernel, dst_type);
  }
  double work() const { return elementwise_work(graph()); }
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
    require_counts("IC", {channels});
    require_positive("ne_input", ne_input);
    Shape ne = ne_input;
    for (int64_t& size : ne) size -= v ? 2 : 0;
    Window window{{}, channels, ne[3] / channels};
    for (size_t i = 0; i < slides.size(); ++i)
      window.slides[i] = sized(slides[i], ne[i], ne_kernel[i]);
    window.check();
    Graph result;
    result.add_input("kernel", type_kernel, ne_kernel);
    result.add_input("x", type_input, ne_input, ne);
    result.set_single_node(name, dst_type,
                           {checked_product({channels, window.taps()}), window.places(0),
                            window.places(1), checked_product({window.places(2), window.batches})},
                           window);
    return result;
  }

  std::string missing_variant() const {
    return missing_unfolding(type_input, type_kernel, dst_type);
  }
  double work() const { return elementwise_work(graph()); }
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

  Fields fields() {
    Slide& slide = window.slides[0];
    return {{"type", &type, Shown::always},
            {"K", &slide.taps, Shown::always},
            {"OC", &window.channels, Shown::always},
            {"T_in", &slide.length, Shown::always},
            {"s0", &slide.stride},
            {"p0", &slide.padding}};
  }

  Graph graph() const {
    require_floats(name, type);
    require_counts("OC", {window.channels});
    window.check();
    Graph result;
    result.add_input("patches", type, {window.taps() * window.channels, window.volume(), 1, 1});
    result.set_single_node(name, type, {window.places(), window.channels, 1, 1}, window);
    return result;
  }

  static std::string missing_variant() { return {}; }
  double work() const {
    return elementwise_work({window.places(), window.channels, 1 + window.taps() / 8, 1});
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

void add_unfolding_ops(Ops& ops) {
  ops.push_back(describe(Family::window, Unfold{}));
  ops.push_back(describe(Family::window, UnfoldVolume{}));
  ops.push_back(describe(Family::window, Fold{}));
}

}  // namespace test_ops
