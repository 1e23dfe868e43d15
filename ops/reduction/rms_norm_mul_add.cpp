#include "ops/reduction/rms_norm_mul_add.hpp"

#include "ops/reduction/norm_data.hpp"

namespace test_ops {

Fields RmsNormMulAdd::fields() {
  return {{"type", &type, Shown::always},
          {"ne", ne, Shown::always},
          {"eps", &eps},
          {"broadcast", &broadcast},
          {"multi_add", &multi_add},
          {"keep_norm", &keep_norm, Shown::never}};
}

Graph RmsNormMulAdd::graph() const {
  require_positive("ne", ne);
  Graph result;
  View sum = result.add_storage("a", type, shape_of_a());
  const View b = result.add_storage("b", type, ne);
  const View c = result.add_storage("c", type, ne);
  result.inputs = {sum, b, c};
  for (int count = multi_add ? 2 : 1; count > 0; --count) {
    sum = result.apply("sum with b", ops::add, {sum, b});
    sum = result.apply("sum with c", ops::add, {sum, c});
  }
  const View norm = result.apply("norm", ops::rms_norm, {sum}, {{"eps", eps}});
  const View scaled = result.apply("scaled norm", ops::mul, {norm, b});
  result.outputs = {result.apply("out", ops::add, {scaled, c})};
  if (keep_norm) result.outputs.push_back(norm);
  return result;
}

void RmsNormMulAdd::generate(const Sample& sample) const {
  draw_norm_chain(sample, {eps});
}

std::vector<RmsNormMulAdd> RmsNormMulAdd::suite(const SuiteRequest& request) {
  std::vector<RmsNormMulAdd> cases;
  if (request.size == SuiteSize::timing) return cases;
  for (const bool multi_add : {false, true}) {
    cases.push_back({.multi_add = multi_add});
    cases.push_back({.ne = {17, 2, 3, 1}, .broadcast = true, .multi_add = multi_add});
  }
  if (request.size == SuiteSize::classic) return cases;
  cases.push_back({.ne = {67, 5, 3, 2}, .keep_norm = true});
  if (request.size == SuiteSize::quick) return cases;

  // A fused kernel has tails of its own, at the same sizes as the norm's.
  RoundRobin<float> epsilons({1e-6F, 1e-5F, 0.1F, 1e-12F});
  RoundRobin<bool> repeated({false, false, true});
  for (const int64_t length : tile_edges(request.thorough() ? 1 << 16 : 1 << 13, true)) {
    cases.push_back(
        {.ne = {length, 5, 1, 1}, .eps = epsilons.next(), .multi_add = repeated.next()});
    if (length <= 513 && length % 2 == 1)
      cases.push_back({.ne = {length, 1, 1, 1}, .broadcast = true});
  }
  cases.push_back({.ne = {9, 5, 2, 3}, .broadcast = true});
  for (const Shape& ne : {Shape{3, 65537, 1, 1}, {3, 1, 1025, 1}, {3, 1, 1, 1025}})
    cases.push_back({.ne = ne});
  return cases;
}

}  // namespace test_ops
