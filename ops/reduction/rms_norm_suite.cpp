// The RMS_NORM cases of each suite. Each rule hunts one kind of bug.

#include "ops/reduction/rms_norm.hpp"

namespace test_ops {

std::vector<RmsNorm> RmsNorm::suite(const SuiteRequest& request) {
  if (request.size == SuiteSize::timing)
    return {{.ne = {4096, 1, 1, 1}}, {.ne = {4096, 512, 1, 1}}};
  std::vector<RmsNorm> cases;
  for (const float eps : {0.0F, 1e-6F, 1e-4F, 0.1F}) {
    for (const bool v : {false, true}) {
      cases.push_back({.ne = {64, 5, 4, 3}, .v = v, .eps = eps});
      cases.push_back({.ne = {1025, 5, 4, 3}, .v = v, .eps = eps});
    }
  }
  cases.push_back({.inplace = true});
  if (request.size == SuiteSize::classic) return cases;
  // Strides, with all four dimensions unequal.
  for (const bool inplace : {false, true})
    cases.push_back({.ne = {67, 11, 6, 4}, .v = true, .inplace = inplace});
  if (request.size == SuiteSize::quick) return cases;

  // Warp and block paths, and their tails. Five rows hold each style of hard data.
  RoundRobin<float> epsilons({1e-6F, 1e-5F, 0, 0.1F, 1e-12F});
  RoundRobin<bool> in_place({false, false, true});
  Sizes lengths = tile_edges(request.thorough() ? 1 << 20 : 1 << 14, true);
  lengths.insert(lengths.end(), {576, 896, 2880, 3584, 5120, 7168, 65537});
  for (const int64_t lanes : lengths) {
    cases.push_back({.ne = {lanes, 5, 1, 1}, .eps = epsilons.next(), .inplace = in_place.next()});
    if (lanes <= 1025)
      cases.push_back(
          {.ne = {2 * lanes + lanes % 2, 6, 4, 2}, .v = true, .inplace = in_place.next()});
  }
  // Kernels load four lanes at a time where each row is aligned for it.
  for (const int64_t lanes : {516, 4100, 8196})
    cases.push_back({.ne = {2 * lanes, 6, 4, 2}, .v = true, .inplace = in_place.next()});
  for (const Shape& ne : row_count_edges(request, 9)) cases.push_back({.ne = ne});
  if (request.thorough()) cases.push_back({.ne = {4096, 4096, 129, 1}, .inplace = true});
  return cases;
}

}  // namespace test_ops
