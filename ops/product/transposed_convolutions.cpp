// CONV_TRANSPOSE_1D and CONV_TRANSPOSE_2D.
#include "ops/product/convolution.hpp"

namespace test_ops {
namespace {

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

void add_transposed_convolutions(Recipes& ops) {
  ops.push_back(
      describe(Family::product,
               TransposedConvolution{{}, "CONV_TRANSPOSE_1D", {197, 32, 1, 1}, {16, 32, 32, 1}},
               convolution_extras<TransposedConvolution>()));
  ops.push_back(describe(
      Family::product, TransposedConvolution{{}, "CONV_TRANSPOSE_2D", {10, 10, 3, 1}, {3, 3, 3, 3}},
      convolution_extras<TransposedConvolution>()));
}

}  // namespace test_ops
