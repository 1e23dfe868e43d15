#include <algorithm>

#include "backends/faulty/fault.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

using Routed = kernels::MulMatIdCall;

/// `reroute(call, expert of each column)` changes where the columns go.
auto rerouting(void (*reroute)(const Routed&, std::vector<int32_t>&)) {
  return [reroute](Routed c) {
    std::vector<int32_t> ids(c.columns());
    for (int64_t column = 0; column < c.columns(); ++column)
      ids[column] = static_cast<int32_t>(c.expert_of(column));
    reroute(c, ids);
    c.ids = ids.data();
    c.ids_per_token = c.slots;
    kernels::compute(c);
  };
}

void drop_tokens_over_capacity(const Routed& c) {
  kernels::compute(c);
  std::vector<int64_t> load(c.experts);
  for (int64_t column = 0; column < c.columns(); ++column) {
    if (++load[c.expert_of(column)] > 2 * c.columns() / c.experts + 32)
      std::fill_n(c.out + column * c.m, c.m, 0.0F);
  }
}

}  // namespace

void add_mul_mat_id_faults(std::vector<Fault>& faults) {
  FaultList<Routed> list(faults);
  list.add(
      "dense-ids", "layout", "takes the view of the expert ids for a dense tensor",
      [](const Routed& c) { return c.ids_per_token > c.slots && c.tokens > 1; },
      [](Routed c) {
        c.ids_per_token = c.slots;
        kernels::compute(c);
      });
  list.add(
      "slots-share-activations", "layout",
      "with an odd count of slots, all read the first one's activations",
      [](const Routed& c) { return c.activations.row != 0 && c.slots % 2 == 1; },
      [](Routed c) {
        c.activations.row = 0;
        kernels::compute(c);
      });
  list.add(
      "expert-capacity", "routing", "an expert drops the tokens past twice the mean and 32 more",
      [](const Routed& c) { return c.tokens > 32; }, drop_tokens_over_capacity);
  list.add(
      "idle-expert", "routing", "the batched path numbers only the experts that have tokens",
      [](const Routed& c) { return c.columns() >= 16 * c.experts; },
      rerouting([](const Routed& c, std::vector<int32_t>& ids) {
        std::vector<bool> busy(c.experts);
        for (const int32_t id : ids) busy[id] = true;
        for (int32_t& id : ids)
          id = static_cast<int32_t>(std::count(busy.begin(), busy.begin() + id, true));
      }));
  list.add("f16-expert-outputs", "lost precision", "gathers the experts' outputs in f16",
           FaultList<Routed>::always, [](const Routed& c) {
             kernels::compute(c);
             for (float& value : std::span(c.out, c.m * c.columns()))
               value = from_f16(to_f16(value));
           });
  list.add(
      "8-bit-expert", "narrow counter", "keeps an expert's number in 8 bits",
      [](const Routed& c) { return c.experts > 256; },
      rerouting([](const Routed& /*c*/, std::vector<int32_t>& ids) {
        for (int32_t& id : ids) id %= 256;
      }));
}

}  // namespace test_ops
