// UPSCALE: an image at another size, larger or smaller.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/require.hpp"
#include "ops/window/window.hpp"

namespace test_ops {
namespace {

struct Upscale {
  static constexpr std::string_view name = "UPSCALE";
  static constexpr Axes axes = image_axes;

  Type type{};
  Shape ne{512, 512, 3, 1};
  int64_t mode = nearest_pixel;
  /// The shape of the result. If it is all zeros, width and height grow by scale_factor.
  Shape ne_tgt{};
  int64_t scale_factor = 2;
  bool transpose = false;
  Shape permute{};

  Fields fields() {
    const Shown by_factor = ne_tgt == Shape{} ? Shown::in_peer_text : Shown::never;
    return {{"type", &type, Shown::always},
            {"ne", ne, Shown::always},
            {"scale_factor", &scale_factor, by_factor},
            {"ne_tgt", ne_tgt, Shown::never},
            named_field("mode", mode, resampling_modes),
            {"transpose", &transpose, by_factor},
            later_key("permute", permute)};
  }

  Graph graph() const {
    require(!transpose || permute == Shape{}, "transpose=1 excludes permute");
    Graph result;
    const View x =
        permuted(result.add_input("x", type, ne), transpose ? Shape{1, 0, 2, 3} : permute);
    result.inputs = {x};
    const Shape shape = ne_tgt == Shape{}
                            ? scaled_shape(x.layout.shape, {scale_factor, scale_factor, 1, 1})
                            : ne_tgt;
    require_positive("each size of the result", shape);
    return single_node(ops::upscale, std::move(result), *this, {{"ne_tgt", shape}});
  }

  double work() const { return 4 * elementwise_work(graph()); }
  static void generate(const Sample& sample) { draw_terms(sample, 0); }

  static std::vector<Upscale> suite(const SuiteRequest& request) {
    SuiteCases<Upscale> cases;
    for (const Choice& filter : resampling_modes) {
      const int64_t own = filter.number;
      cases.quick.push_back({Type{}, {7, 5, 3, 2}, own, {16, 9, 3, 2}});
      for (const int64_t factor : {2, 3})
        cases.standard.push_back({Type{}, {7, 5, 3, 2}, own, {}, factor, factor == 3});
      // Down, up in all dimensions, both ways at once, from one pixel and to one.
      for (const auto& [from, to] :
           std::vector<std::array<Shape, 2>>{{{{23, 17, 5, 3}, {5, 7, 2, 2}}},
                                             {{{2, 5, 3, 2}, {5, 7, 7, 3}}},
                                             {{{16, 3, 2, 1}, {4, 10, 2, 1}}},
                                             {{{1, 4, 3, 1}, {3, 8, 3, 1}}},
                                             {{{4, 3, 3, 1}, {1, 1, 3, 1}}},
                                             {{{100, 2, 1, 1}, {257, 3, 1, 1}}}})
        cases.standard.push_back({Type{}, from, own, to});
    }
    RoundRobin<int64_t> filters(
        {nearest_pixel, bilinear_pixel, bicubic_pixel, bilinear_pixel | antialiased});
    for (const Shape& shape : edge_shapes(request))
      cases.standard.push_back({Type{},
                                {(shape[0] + 2) / 3, (shape[1] + 1) / 2, shape[2], shape[3]},
                                filters.next(),
                                shape});
    return cases.of(request);
  }
};

}  // namespace

void add_upscale_op(Recipes& ops) {
  ops.push_back(describe(Family::window, Upscale{}));
}

}  // namespace test_ops
