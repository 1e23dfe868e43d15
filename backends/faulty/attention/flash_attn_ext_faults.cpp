#include <cmath>

#include "backends/faulty/fault.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

using Attention = kernels::AttentionCall;
using kernels::QueryCoordinates;

auto attending(kernels::AttentionSteps steps) {
  return [steps](const Attention& call) { kernels::attend(call, steps); };
}

bool is_masked(const Attention& call) {
  return call.mask != nullptr;
}

void add_attention_index_faults(FaultList<Attention>& list) {
  list.add(
      "groups-of-four-heads", "layout",
      "takes heads in fours, which at a ratio such as 6 straddle two caches",
      [](const Attention& c) {
        return c.sharing > 4 && c.sharing % 4 != 0 && c.grid.batches > c.sharing;
      },
      attending({.locate = [](const Attention& c, int64_t row) {
        QueryCoordinates at = c.locate(row);
        const QueryCoordinates leader = c.locate(row - c.grid.batch_of(row) % 4 * c.grid.rows);
        at.keys = leader.keys;
        at.values = leader.values;
        return at;
      }}));
  list.add(
      "groups-of-eight-heads", "tile tail",
      "takes a cache's heads in eights, and at a ratio of 12 leaves four out", {"unwritten"},
      [](const Attention& c) { return c.sharing > 8 && c.sharing % 8 != 0; },
      attending({.locate = [](const Attention& c, int64_t row) {
        const bool left_out = c.grid.batch_of(row) % c.sharing >= c.sharing / 8 * 8;
        return c.locate(left_out ? row - 8 * c.grid.rows : row);
      }}));
  list.add(
      "sink-of-cache-head", "layout", "heads that share a cache all take the first one's sink",
      [](const Attention& c) { return c.sinks != nullptr && c.sharing > 1; },
      attending({.locate = [](const Attention& c, int64_t row) {
        QueryCoordinates at = c.locate(row);
        at.sink = c.sinks[c.grid.batch_of(row) / c.sharing * c.sharing];
        return at;
      }}));
  list.add(
      "attention-mask-of-first-batch", "layout", "every batch reads the first one's mask",
      [](const Attention& c) { return is_masked(c) && c.grid.outer_batches > 1; },
      attending({.locate = [](const Attention& c, int64_t row) {
        QueryCoordinates at = c.locate(row);
        at.mask = c.locate(row % c.grid.rows).mask;
        return at;
      }}));
  list.add(
      "last-key", "tile tail", "a long context loses its last key",
      [](const Attention& c) { return c.context > 4096; },
      attending(
          {.logit = [](const Attention& c, const QueryCoordinates& at, int64_t key, float dot) {
            return key == c.context - 1 ? -INFINITY : c.logit(at, key, dot);
          }}));
}

void add_attention_range_faults(FaultList<Attention>& list) {
  list.add("masked-first-keys", "masks",
           "the maximum starts at -inf, so a masked first tile gives NaN", {"non-finite"},
           is_masked, attending({.start = {.maximum = -INFINITY}}));
  list.add("attention-maximum-from-zero", "soft-max range", "the maximum starts at zero",
           FaultList<Attention>::always, attending({.start = {.maximum = 0}}));
  list.add(
      "skips-after-masked-tile", "masks",
      "stops after a first tile with both ends masked, as if every mask were causal",
      [](const Attention& c) { return is_masked(c) && c.context > 256; },
      attending(
          {.logit = [](const Attention& c, const QueryCoordinates& at, int64_t key, float dot) {
            const bool after_masked =
                key >= 128 && std::isinf(c.logit(at, 0, 0)) && std::isinf(c.logit(at, 127, 0));
            return after_masked ? -INFINITY : c.logit(at, key, dot);
          }}));
  list.add(
      "cap-after-mask", "formula", "the soft cap comes after the mask",
      [](const Attention& c) { return is_masked(c) && c.softcap > 0; },
      attending(
          {.logit = [](const Attention& c, const QueryCoordinates& at, int64_t key, float dot) {
            return c.softcap * std::tanh((c.scale * dot + c.logit(at, key, 0)) / c.softcap);
          }}));
  list.add(
      "sink-without-rescaling", "soft-max range",
      "a sink that is the new maximum does not rescale the sums",
      [](const Attention& c) { return c.sinks != nullptr; },
      attending({.finish = [](kernels::RunningSoftMax& soft_max, float sink) {
        soft_max.add(sink);
        return 1 / soft_max.sum;
      }}));
  list.add("scale-from-head-size", "formula", "takes the usual scale, whatever it is given",
           FaultList<Attention>::always, [](Attention c) {
             c.scale = 1 / std::sqrt(static_cast<float>(c.key_size));
             kernels::compute(c);
           });
  list.add("f16-attention-sums", "lost precision", "keeps the weighted sums in f16",
           FaultList<Attention>::always, attending({.after_key = [](std::span<float> sums) {
             for (float& sum : sums) sum = from_f16(to_f16(sum));
           }}));
}

}  // namespace

void add_flash_attn_ext_faults(std::vector<Fault>& faults) {
  FaultList<Attention> list(faults);
  add_attention_index_faults(list);
  add_attention_range_faults(list);
}

}  // namespace test_ops
