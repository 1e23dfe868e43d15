// The convolutions. The first input of each is its kernel.
#include "ops/cases/groups.hpp"
#include "ops/product/mul_mat_data.hpp"
#include "ops/require.hpp"
#include "ops/window/window.hpp"

namespace test_ops {
namespace {

/// The product that a convolution amounts to, whose data and rules it shares.
MulMat product_of_patches(const Window& window, const Type& kernel, int64_t filters,
                          int64_t channels) {
  return {.type_a = kernel,
          .m = filters,
          .n = window.output_size() * window.batches,
          .k = window.taps() * channels};
}

Shape image_order(bool channels_first) {
  return channels_first ? Shape{2, 0, 1, 3} : Shape{0, 1, 2, 3};
}

/// A graph that has the two inputs.
Graph image_graph(const Type& type, const Shape& kernel, const Shape& input, bool channels_first) {
  require_floats("a convolution", type);
  require_positive("ne_kernel", kernel);
  require_positive("ne_input", input);
  Graph graph;
  graph.inputs = {graph.add_permuted("kernel", type, kernel, kernel,
                                     channels_first ? Shape{3, 2, 0, 1} : image_order(false)),
                  graph.add_permuted("x", Type{}, input, input, image_order(channels_first))};
  return graph;
}

/// Counts of filters at the edges of tiles, but few where the input is large.
class FilterCounts {
 public:
  int64_t next(const Window& form) {
    return form.volume() * form.batches > 1000 ? 2 : counts_.next();
  }

 private:
  RoundRobin<int64_t> counts_{{3, 1, 17, 2, 4, 33, 5, 129, 8}};
};

RoundRobin<Type> kernel_types() {
  return RoundRobin<Type>({Type{}, type_named("f16")});
}

template <typename P>
Extras<P> convolution_extras() {
  return {.flops = &P::flops, .scratch_bytes = &P::scratch_bytes, .inner_product = &P::product};
}

/// What follows from the `graph` and the `product` of P.
template <typename P>
struct Convolution {
  static constexpr Axes axes = image_axes;

  const P& self() const { return static_cast<const P&>(*this); }
  Window window() const { return window_of(self().graph().nodes[0]); }
  double flops() const { return self().product().flops(); }
  /// Each batch is a product of its own, however small.
  double work() const {
    return self().product().work() + elementwise_work(self().graph()) +
           4e4 * static_cast<double>(window().batches);
  }
  /// Both inputs in f32, and a tile of patches with its statistics.
  int64_t scratch_bytes() const { return 2 * self().graph().bytes() + (64 << 20); }
  static void generate(const Sample& sample) { draw_factors(sample, 0, 1); }
};

struct Convolution2d : Convolution<Convolution2d> {
  static constexpr std::string_view name = "CONV_2D";

  /// Width, height, channels and batches.
  Shape ne_input{64, 64, 16, 1};
  /// Width, height, channels and filters.
  Shape ne_kernel{3, 3, 16, 16};
  Type type_kernel{};
  /// Their lengths and taps come from the shapes.
  Slide across{};
  Slide down{};
  /// In memory the channels come first.
  bool cwhn = false;

  Fields fields() {
    return {{"ne_input", ne_input, Shown::always},
            {"ne_kernel", ne_kernel, Shown::always},
            {"type_kernel", &type_kernel, Shown::always},
            {"stride0", &across.stride},
            {"stride1", &down.stride},
            {"padding0", &across.padding},
            {"padding1", &down.padding},
            {"dilation0", &across.dilation},
            {"dilation1", &down.dilation},
            {"cwhn", &cwhn}};
  }

  Graph graph() const {
    return single_node(ops::conv_2d, image_graph(type_kernel, ne_kernel, ne_input, cwhn), *this);
  }

  MulMat product() const {
    return product_of_patches(window(), type_kernel, ne_kernel[3], ne_kernel[2]);
  }

  static std::vector<Convolution2d> suite(const SuiteRequest& request) {
    if (request.size == SuiteSize::timing)
      return {{{}, {58, 58, 64, 4}, {3, 3, 64, 128}, type_named("f16")}};
    std::vector<Convolution2d> cases;
    FilterCounts filters;
    RoundRobin<Type> types = kernel_types();
    for (const Window& form : window_forms(request, 2)) {
      const auto& [x, y, z] = form.slides;
      cases.push_back({{},
                       {x.length, y.length, form.channels, form.batches},
                       {x.taps, y.taps, form.channels, filters.next(form)},
                       types.next(),
                       x,
                       y,
                       cases.size() % 7 == 6});
    }
    return cases;
  }
};

/// Each channel has a filter of its own.
struct DepthwiseConvolution : Convolution<DepthwiseConvolution> {
  static constexpr std::string_view name = "CONV_2D_DW";

  Shape ne_input{64, 64, 16, 1};
  /// Width, height, 1 and channels.
  Shape ne_kernel{3, 3, 1, 16};
  Type type_kernel{};
  /// For both dimensions.
  Slide slide{};
  /// In memory the channels come first, in the result too.
  bool cwhn = false;

  Fields fields() {
    return {{"ne_input", ne_input, Shown::always},
            {"ne_kernel", ne_kernel, Shown::always},
            {"type_kernel", &type_kernel, Shown::always},
            {"stride", &slide.stride},
            {"padding", &slide.padding},
            {"dilation", &slide.dilation},
            {"cwhn", &cwhn}};
  }

  Graph graph() const {
    require(!cwhn || std::min(ne_input[0], ne_input[2]) > 1,
            "cwhn=1 needs a width and channels of 2 or more");
    return single_node(ops::conv_2d_dw, image_graph(type_kernel, ne_kernel, ne_input, cwhn), *this,
                       {{"stride0", slide.stride},
                        {"stride1", slide.stride},
                        {"padding0", slide.padding},
                        {"padding1", slide.padding},
                        {"dilation0", slide.dilation},
                        {"dilation1", slide.dilation}});
  }

  MulMat product() const {
    MulMat op = product_of_patches(window(), type_kernel, 1, 1);
    op.bs[0] = ne_input[2];
    return op;
  }

  static std::vector<DepthwiseConvolution> suite(const SuiteRequest& request) {
    std::vector<DepthwiseConvolution> cases;
    RoundRobin<Type> types({Type{}, type_named("f16"), Type{}});
    for (const Window& form : window_forms(request, 2)) {
      const auto& [x, y, z] = form.slides;
      const int64_t height = std::max(y.length, x.dilation * y.taps);
      for (const bool channels_first : {false, true}) {
        if (channels_first && std::min(x.length, form.channels) == 1) continue;
        cases.push_back({{},
                         {x.length, height, form.channels, form.batches},
                         {x.taps, y.taps, 1, form.channels},
                         types.next(),
                         x,
                         channels_first});
      }
    }
    return cases;
  }
};

struct Convolution3d : Convolution<Convolution3d> {
  static constexpr std::string_view name = "CONV_3D";

  Window form{{{{8, 3}, {8, 3}, {8, 3}}}};
  int64_t filters = 1;
  Type type_kernel{};

  Fields fields() {
    auto& [x, y, z] = form.slides;
    Fields result = {{"N", &form.batches}, {"IC", &form.channels}, {"ID", &z.length},
                     {"IH", &y.length},    {"IW", &x.length},      {"OC", &filters},
                     {"KD", &z.taps},      {"KH", &y.taps},        {"KW", &x.taps}};
    for (Field& size : result) size.shown = Shown::always;
    add_slide_fields(result, form.slides);
    result.push_back({"type_kernel", &type_kernel, Shown::always});
    return result;
  }

  Graph graph() const {
    require_counts("N, IC and OC", {form.batches, form.channels, filters});
    const auto& [x, y, z] = form.slides;
    return single_node(*this,
                       {{type_kernel, {x.taps, y.taps, z.taps, form.channels * filters}},
                        {Type{}, {x.length, y.length, z.length, form.channels * form.batches}}});
  }

  MulMat product() const { return product_of_patches(form, type_kernel, filters, form.channels); }

  static std::vector<Convolution3d> suite(const SuiteRequest& request) {
    std::vector<Convolution3d> cases;
    FilterCounts counts;
    RoundRobin<Type> types = kernel_types();
    for (const Window& each : window_forms(request, 3))
      cases.push_back({{}, each, counts.next(each), types.next()});
    return cases;
  }
};

/// In one or two dimensions.
struct TransposedConvolution : Convolution<TransposedConvolution> {
  std::string_view name;
  /// The sizes, then the channels, and in two dimensions the batches.
  Shape ne_input;
  /// The sizes, then the filters and the channels.
  Shape ne_kernel;
  Type kernel_type{};
  Slide slide{};

  size_t dimensions() const { return name == ops::conv_transpose_1d.name ? 1 : 2; }

  Fields fields() {
    if (dimensions() == 2)
      return {{"kernel_type", &kernel_type, Shown::always},
              {"ne_input", ne_input, Shown::always},
              {"ne_kernel", ne_kernel, Shown::always},
              {"stride", &slide.stride}};
    return {{"ne_input", ne_input, Shown::always},
            {"ne_kernel", ne_kernel, Shown::always},
            {"s0", &slide.stride},
            {"p0", &slide.padding},
            {"d0", &slide.dilation},
            {"kernel_type", &kernel_type, Shown::never}};
  }

  Graph graph() const {
    return single_node(operator_named(name), image_graph(kernel_type, ne_kernel, ne_input, false),
                       *this);
  }

  MulMat product() const {
    return product_of_patches(window(), kernel_type, ne_kernel[dimensions()],
                              ne_input[dimensions()]);
  }

  std::vector<TransposedConvolution> suite(const SuiteRequest& request) const {
    std::vector<TransposedConvolution> cases;
    FilterCounts counts;
    RoundRobin<Type> types = kernel_types();
    for (const Window& form : window_forms(request, dimensions())) {
      const auto& [x, y, z] = form.slides;
      const int64_t filters = counts.next(form);
      cases.push_back({{},
                       name,
                       {x.length, y.length, form.channels, form.batches},
                       {x.taps, y.taps, filters, form.channels},
                       types.next(),
                       {.stride = x.stride}});
      if (dimensions() == 2) continue;
      cases.back().ne_input = {x.length, form.channels, 1, 1};
      cases.back().ne_kernel = {x.taps, filters, form.channels, 1};
    }
    return cases;
  }
};

}  // namespace

void add_convolutions(Recipes& ops) {
  ops.push_back(describe(Family::product, Convolution2d{}, convolution_extras<Convolution2d>()));
  ops.push_back(describe(Family::product, DepthwiseConvolution{},
                         convolution_extras<DepthwiseConvolution>()));
  ops.push_back(describe(Family::product, Convolution3d{}, convolution_extras<Convolution3d>()));
  ops.push_back(
      describe(Family::product,
               TransposedConvolution{{}, "CONV_TRANSPOSE_1D", {197, 32, 1, 1}, {16, 32, 32, 1}},
               convolution_extras<TransposedConvolution>()));
  ops.push_back(describe(
      Family::product, TransposedConvolution{{}, "CONV_TRANSPOSE_2D", {10, 10, 3, 1}, {3, 3, 3, 3}},
      convolution_extras<TransposedConvolution>()));
}

}  // namespace test_ops
