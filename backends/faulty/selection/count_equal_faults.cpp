#include <algorithm>

#include "backends/faulty/fault.hpp"

namespace test_ops {
namespace {

/// Each block counts one chunk. The share is rounded down before it is padded, so it can be zero.
void count_in_chunks(const kernels::CountEqualCall& call) {
  constexpr int64_t blocks = int64_t{4} * 108;
  const int64_t chunk = (call.count / blocks + 127) / 128 * 128;
  const int64_t item_bytes = 4 * std::max<int64_t>(call.lanes, 1);
  *call.out = 0;
  for (int64_t block = 0; block < blocks; ++block) {
    const int64_t first = std::min(block * chunk, call.count);
    int64_t equal = 0;
    kernels::compute(
        kernels::CountEqualCall{static_cast<const char*>(call.left) + first * item_bytes,
                                static_cast<const char*>(call.right) + first * item_bytes, &equal,
                                std::min(chunk, call.count - first), call.lanes});
    *call.out += equal;
  }
}

}  // namespace

void add_count_equal_faults(std::vector<Fault>& faults) {
  using Count = kernels::CountEqualCall;
  FaultList<Count> list(faults);
  list.add(
      "chunks-of-zero", "device size",
      "divides the length by 4 x 108 SMs and rounds down, as in llama.cpp 10213",
      [](const Count& c) { return c.count < int64_t{4} * 108; }, count_in_chunks);
  list.add(
      "count-in-16-bits", "narrow counter", "counts in 16 bits",
      [](const Count& c) { return c.count > 65535; },
      [](Count c) {
        kernels::compute(c);
        *c.out = static_cast<uint16_t>(*c.out);
      });
  list.add(
      "count-in-float", "narrow counter", "returns the count through a float",
      [](const Count& c) { return c.count > 1 << 24; },
      [](Count c) {
        kernels::compute(c);
        *c.out = static_cast<int64_t>(static_cast<float>(*c.out));
      });
  list.add(
      "compared-as-floats", "lost precision", "converts integers to floats to compare them",
      [](const Count& c) { return c.lanes == 0; },
      [](Count c) {
        *c.out = 0;
        for (int64_t i = 0; i < c.count; ++i) {
          *c.out += static_cast<float>(static_cast<const int32_t*>(c.left)[i]) ==
                    static_cast<float>(static_cast<const int32_t*>(c.right)[i]);
        }
      });
  list.add("count-not-reset", "stale memory", "adds to the output without clearing it",
           FaultList<Count>::always, [](Count c) {
             const int64_t old = *c.out;
             kernels::compute(c);
             *c.out += old;
           });
  list.add(
      "quad-over-read", "tile tail", "compares integers in whole fours",
      [](const Count& c) { return c.lanes == 0 && c.count % 4 != 0; },
      [](Count c) {
        c.count = (c.count + 3) / 4 * 4;
        kernels::compute(c);
      });
}

}  // namespace test_ops
