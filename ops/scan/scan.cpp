#include "ops/scan/scan.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "ops/data/row_draws.hpp"
#include "ops/data/terms.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {

double scan_work(const Graph& graph) {
  const int64_t lanes = graph.outputs[1].layout.shape[0];
  return 30 * static_cast<double>(graph.outputs[0].layout.elements() * lanes) +
         elementwise_work(graph);
}

// Stored seeds depend on every draw below, and on their order.

void draw_decays(const Sample& sample, uint16_t input, bool logarithms) {
  constexpr float half = -std::numbers::ln2_v<float>;
  if (sample.draw.profile == Profile::exact)
    return draw_among(sample, input,
                      logarithms ? std::vector{-200.0F, half, half, 0.0F, 0.0F}
                                 : std::vector{0.0F, 0.5F, 0.5F, 1.0F, 1.0F});
  const float reach = sample.draw.profile == Profile::hard ? 0x1p-6F : 0.5F;
  Stream stream = sample.stream(input);
  sample.fill_rows(input, stream, [&](int64_t /*row*/, std::span<float> x) {
    rescale(x, reach / 2, (logarithms ? 0.0F : 1.0F) - reach / 2);
    if (sample.draw.profile == Profile::hard && stream.one_in(64))
      std::ranges::fill(x, logarithms ? -100.0F : 0x1p-40F);
  });
}

void draw_unit_rows(const Sample& sample, uint16_t input) {
  Stream stream = sample.stream(input);
  sample.fill_rows(input, stream, [&](int64_t /*row*/, std::span<float> x) {
    if (sample.draw.profile == Profile::hard) x[edge_biased_lane(stream, std::ssize(x))] = 4;
    rescale(x, 1 / std::sqrt(std::inner_product(x.begin(), x.end(), x.begin(), 0x1p-40F)));
  });
}

void draw_lower_triangles(const Sample& sample, uint16_t input) {
  const Profile profile = sample.draw.profile;
  Stream stream = sample.stream(input);
  sample.fill_rows(input, stream, [&](int64_t row, std::span<float> a) {
    const int64_t diagonal = row % std::ssize(a);
    const float pivot = stream.sign() * (1 + std::abs(a[diagonal]));
    // With larger entries the solution grows without bound, and f32 says nothing about it.
    rescale(a, 1 / std::sqrt(static_cast<float>(diagonal + 1)));
    // An exact row leans on one other, so that a term which is dropped shows however long it is.
    if (profile == Profile::exact)
      a[edge_biased_lane(stream, std::max<int64_t>(diagonal, 1))] = stream.sign();
    std::ranges::fill(a.subspan(diagonal), 0);
    a[diagonal] = pivot;
    if (profile == Profile::hard) rescale(a, power_of_two(stream.between(-4, 4)));
  });
}

std::vector<ScanSize> scan_sizes(const SuiteRequest& request) {
  std::vector<ScanSize> sizes = {{1, 1, 1},  {2, 2, 3},  {5, 3, 2},
                                 {33, 1, 1}, {2, 1, 17}, {2, 300, 1}};
  for (const int64_t tokens :
       around(request.thorough() ? Sizes{8, 16, 32, 64, 128, 256, 2048} : Sizes{16, 64, 128}))
    sizes.push_back({2, tokens, 1 + tokens % 2});
  return sizes;
}

}  // namespace test_ops
