#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "backends/faulty/fault.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

using Rows = kernels::SoftMaxCall;
using Lanes = std::span<const float>;

float sum_of(Lanes terms) {
  return static_cast<float>(std::accumulate(terms.begin(), terms.end(), 0.0));
}

/// The steps of a soft-max. A fault replaces one.
struct SoftMaxSteps {
  void (*read)(const Rows& call, int64_t row, std::span<float> logits) = kernels::read_logits;
  float (*maximum)(Lanes logits, float sink) = [](Lanes logits, float sink) {
    return std::max(std::ranges::max(logits), sink);
  };
  float (*exponential)(float argument) = [](float argument) { return std::exp(argument); };
  float (*sum)(Lanes terms) = sum_of;
};

auto soft_max_kernel(SoftMaxSteps steps) {
  return [steps](const Rows& call) {
    std::vector<float> terms(call.lanes);
    for (int64_t row = 0; row < call.all_rows(); ++row) {
      steps.read(call, row, terms);
      const float sink = kernels::sink_of(call, row);
      const float maximum = steps.maximum(terms, sink);
      for (float& term : terms) term = steps.exponential(term - maximum);
      const float sum = steps.sum(terms) + std::exp(sink - maximum);
      for (int64_t lane = 0; lane < call.lanes; ++lane)
        call.out[row * call.lanes + lane] = terms[lane] / sum;
    }
  };
}

bool has_mask(const Rows& call) {
  return call.mask != nullptr;
}

void add_reduction_faults(FaultList<Rows>& list) {
  list.add(
      "padding-in-maximum", "soft-max range", "padding lanes join the maximum as zeros",
      {"non-finite"}, [](const Rows& c) { return c.lanes % 32 != 0; },
      soft_max_kernel({.maximum = [](Lanes x, float sink) {
        return std::max({std::ranges::max(x), sink, 0.0F});
      }}));
  list.add(
      "late-lanes", "soft-max range", "the maximum misses the lanes past the last whole 1,024",
      {"non-finite"}, [](const Rows& c) { return c.lanes > 1024 && c.lanes % 1024 != 0; },
      soft_max_kernel({.maximum = [](Lanes x, float sink) {
        return std::max(std::ranges::max(x.first(x.size() / 1024 * 1024)), sink);
      }}));
  list.add(
      "last-term", "tile tail", "the sum of a long row misses its last term",
      [](const Rows& c) { return c.lanes > 16384; },
      soft_max_kernel({.sum = [](Lanes terms) { return sum_of(terms.first(terms.size() - 1)); }}));
  list.add(
      "rows-in-grid-y", "launch limit", "uses the head count as a grid's y", {"unwritten"},
      [](const Rows& c) { return c.heads > 65535; },
      [](Rows c) {
        c.heads = 65535;
        kernels::compute(c);
      });
  list.add("f16-exp", "lost precision", "rounds each exponential to f16", FaultList<Rows>::always,
           soft_max_kernel({.exponential = [](float x) { return from_f16(to_f16(std::exp(x))); }}));
}

void add_mask_faults(FaultList<Rows>& list) {
  list.add("finite-mask", "masks",
           "clamps the exponent at -80, so masked lanes keep a little weight", has_mask,
           soft_max_kernel({.exponential = [](float x) { return std::exp(std::max(x, -80.0F)); }}));
  list.add(
      "mask-of-first-batch", "layout",
      "a mask that repeats over batches is always read from the first",
      [](const Rows& c) { return has_mask(c) && c.mask_batches > 1 && c.batches > c.mask_batches; },
      [](Rows c) {
        c.mask_batches = 1;
        kernels::compute(c);
      });
  list.add(
      "slope-of-ragged-heads", "layout",
      "ALiBi rounds the head count up to a power of two, not down",
      [](const Rows& c) {
        return c.max_bias > 0 && !std::has_single_bit(static_cast<uint64_t>(c.heads)) &&
               c.heads > 3;
      },
      soft_max_kernel({.read = [](const Rows& c, int64_t row, std::span<float> logits) {
        const auto heads = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(c.heads)));
        const float slope = std::exp2(kernels::alibi_log_slope(c.max_bias, c.head_of(row), heads));
        const int64_t bytes = c.mask_format == kernels::Format::f32 ? 4 : 2;
        const uint8_t* mask = c.mask + c.mask_start(row) * bytes;
        for (int64_t lane = 0; lane < c.lanes; ++lane) {
          logits[lane] = c.scale * c.logits[row * c.lanes + lane] +
                         slope * kernels::read_float(c.mask_format, mask + lane * bytes);
        }
      }}));
}

}  // namespace

void add_soft_max_faults(std::vector<Fault>& faults) {
  FaultList<Rows> list(faults);
  add_reduction_faults(list);
  add_mask_faults(list);
}

}  // namespace test_ops
