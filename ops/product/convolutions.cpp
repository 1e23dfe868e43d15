// CONV_2D, CONV_2D_DW and CONV_3D.
#include "ops/product/convolution.hpp"

namespace test_ops {
namespace {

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
  /// The elements before the kernel in its storage.
  int64_t kernel_offset = 0;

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
            {"cwhn", &cwhn},
            later_key("kernel_offset", &kernel_offset)};
  }

  Graph graph() const {
    Graph result = image_graph(type_kernel, ne_kernel, ne_input, cwhn);
    misalign(result, 0, kernel_offset);
    return single_node(ops::conv_2d, std::move(result), *this);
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
  int64_t kernel_offset = 0;

  Fields fields() {
    auto& [x, y, z] = form.slides;
    Fields result = {{"N", &form.batches}, {"IC", &form.channels}, {"ID", &z.length},
                     {"IH", &y.length},    {"IW", &x.length},      {"OC", &filters},
                     {"KD", &z.taps},      {"KH", &y.taps},        {"KW", &x.taps}};
    for (Field& size : result) size.shown = Shown::always;
    add_slide_fields(result, form.slides);
    result.push_back({"type_kernel", &type_kernel, Shown::always});
    result.push_back(later_key("kernel_offset", &kernel_offset));
    return result;
  }

  Graph graph() const {
    require_counts("N, IC and OC", {form.batches, form.channels, filters});
    const auto& [x, y, z] = form.slides;
    Graph result = dense_inputs(
        ops::conv_3d, {{type_kernel, {x.taps, y.taps, z.taps, form.channels * filters}},
                       {Type{}, {x.length, y.length, z.length, form.channels * form.batches}}});
    misalign(result, 0, kernel_offset);
    return single_node(ops::conv_3d, std::move(result), *this);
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

}  // namespace

void add_convolutions(Recipes& ops) {
  ops.push_back(describe(Family::product, Convolution2d{}, convolution_extras<Convolution2d>()));
  ops.push_back(describe(Family::product, DepthwiseConvolution{},
                         convolution_extras<DepthwiseConvolution>()));
  ops.push_back(describe(Family::product, Convolution3d{}, convolution_extras<Convolution3d>()));
}

}  // namespace test_ops
