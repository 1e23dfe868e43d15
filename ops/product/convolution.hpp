// What the recipes of the convolutions share. The first input of each is its kernel.
#pragma once

#include "ops/cases/groups.hpp"
#include "ops/product/mul_mat_data.hpp"
#include "ops/require.hpp"
#include "ops/window/window.hpp"

namespace test_ops {

/// The product that a convolution amounts to, whose data and rules it shares.
inline MulMat product_of_patches(const Window& window, const Type& kernel, int64_t filters,
                                 int64_t channels) {
  return {.type_a = kernel,
          .m = filters,
          .n = window.output_size() * window.batches,
          .k = window.taps() * channels};
}

inline Shape image_order(bool channels_first) {
  return channels_first ? Shape{2, 0, 1, 3} : Shape{0, 1, 2, 3};
}

/// A graph that has the two inputs.
inline Graph image_graph(const Type& type, const Shape& kernel, const Shape& input,
                         bool channels_first) {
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

inline RoundRobin<Type> kernel_types() {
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

}  // namespace test_ops
