#include <cmath>

#include "backends/faulty/fault.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {

void add_rms_norm_faults(std::vector<Fault>& faults) {
  using Norm = kernels::RmsNormCall;
  using Row = std::span<const float>;
  FaultList<Norm> list(faults);
  const auto with_factor = [](float (*factor_of)(Row, float)) {
    return [factor_of](const Norm& c) { kernels::scale_rows(c, factor_of); };
  };
  list.add(
      "eps-outside-root", "formula", "adds eps to the root, not under it",
      [](const Norm& c) { return c.eps > 0 && c.eps < 1e-5F; },
      with_factor([](Row x, float eps) { return 1 / (1 / kernels::rms_factor(x, 0) + eps); }));
  list.add(
      "norm-last-lane", "tile tail", "the sum of a long odd row misses its last square",
      [](const Norm& c) { return c.lanes > 8192 && c.lanes % 2 == 1; },
      with_factor(
          [](Row x, float eps) { return kernels::rms_factor(x.first(x.size() - 1), eps); }));
  list.add("f16-mean-square", "f16 range", "keeps the mean square in f16", FaultList<Norm>::always,
           with_factor([](Row x, float eps) {
             const float mean = std::pow(kernels::rms_factor(x, 0), -2.0F);
             return 1 / std::sqrt(from_f16(to_f16(mean)) + eps);
           }));
  list.add(
      "dense-output-in-place", "layout", "in place on a view, writes its rows densely",
      {"input-changed", "mismatch"},
      [](const Norm& c) { return c.out.data == c.values.data && c.out.row > 4 * c.lanes; },
      [](Norm c) {
        c.out.row = 4 * c.lanes;
        kernels::compute(c);
      });
  list.add(
      "norm-batches-in-grid-z", "launch limit", "uses the outer batch count as a grid's z",
      {"unwritten"}, [](const Norm& c) { return c.grid.outer_batches > 65535; },
      [](Norm c) {
        c.grid.outer_batches = 65535;
        kernels::compute(c);
      });
}

}  // namespace test_ops
