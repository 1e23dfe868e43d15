#include "backends/faulty/fault.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

using Turning = kernels::RopeCall;

bool is_partial(const Turning& call) {
  return 2 * call.turned_pairs < call.lanes;
}

}  // namespace

void add_rope_faults(std::vector<Fault>& faults) {
  FaultList<Turning> list(faults);
  list.add("frequencies-of-whole-row", "formula",
           "a partial rotation spreads its frequencies over the whole row", is_partial,
           [](Turning c) {
             c.log2_base *= 2 * static_cast<float>(c.turned_pairs) / static_cast<float>(c.lanes);
             kernels::compute(c);
           });
  list.add(
      "unturned-lanes-unwritten", "stale memory",
      "a partial NeoX rotation does not copy the other lanes", {"unwritten"},
      [](const Turning& c) { return is_partial(c) && c.pair_distance > 1; },
      [](Turning c) {
        c.lanes = c.first_turned + 2 * c.turned_pairs;
        kernels::compute(c);
      });
  list.add(
      "ramp-by-lane", "formula", "YaRN's ramp counts lanes, not pairs",
      [](const Turning& c) { return c.unscaled_share != 0; },
      [](Turning c) {
        c.ramp_start /= 2;
        c.ramp_length /= 2;
        kernels::compute(c);
      });
  list.add(
      "f16-position", "narrow counter", "the f16 kernel keeps its positions in f16 too",
      [](const Turning& c) { return c.values.format == kernels::Format::f16; },
      [](Turning c) {
        std::vector<int32_t> rounded(c.positions, c.positions + c.grid.batches);
        for (int32_t& position : rounded)
          position =
              static_cast<int32_t>(from_f16(to_f16(static_cast<float>(std::min(position, 65504)))));
        c.positions = rounded.data();
        kernels::compute(c);
      });
  list.add(
      "turned-twice-in-place", "stale memory",
      "in place, the last head of an odd count is turned twice",
      [](const Turning& c) { return c.out.data == c.values.data && c.grid.rows % 2 == 1; },
      [](Turning c) {
        kernels::compute(c);
        c.values.data = c.out.data = c.out.at(c.grid.rows - 1, 0, 0);
        c.grid.rows = 1;
        kernels::compute(c);
      });
  list.add(
      "batch-stride-of-view", "layout", "takes a view's batches to follow its tokens without a gap",
      {"unwritten", "mismatch"},
      [](const Turning& c) {
        return c.grid.outer_batches > 1 && c.values.outer_batch != c.values.batch * c.grid.batches;
      },
      [](Turning c) {
        c.values.outer_batch = c.values.batch * c.grid.batches;
        kernels::compute(c);
      });
}

}  // namespace test_ops
