// SOFT_MAX kernels that go wrong between tiles, passes or warps.

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "backends/faulty/fault.hpp"

namespace test_ops {
namespace {

using Rows = kernels::SoftMaxCall;

constexpr int64_t warp_lanes = 32;
/// A maximum to start from that gives no NaN when it is subtracted from itself.
constexpr float finite_floor = -3e38F;

/// Keeps a running maximum, tile by tile, and rescales the sum whenever that grows. To be right,
/// it must start from the sink, or from a finite value if there is none.
auto online_soft_max(float (*first_maximum)(float sink)) {
  return [first_maximum](const Rows& call) {
    std::vector<float> logits(call.lanes);
    for (int64_t row = 0; row < call.all_rows(); ++row) {
      kernels::read_logits(call, row, logits);
      const float sink = kernels::sink_of(call, row);
      float maximum = first_maximum(sink);
      double sum = 0;
      for (int64_t start = 0; start < call.lanes; start += warp_lanes) {
        const auto tile =
            std::span(logits).subspan(start, std::min(warp_lanes, call.lanes - start));
        const float larger = std::max(maximum, std::ranges::max(tile));
        sum *= std::exp(maximum - larger);
        maximum = larger;
        if (start == 0) sum += std::exp(sink - maximum);
        for (const float logit : tile) sum += std::exp(logit - maximum);
      }
      for (int64_t lane = 0; lane < call.lanes; ++lane)
        call.out[row * call.lanes + lane] =
            std::exp(logits[lane] - maximum) / static_cast<float>(sum);
    }
  };
}

/// For rows too long to keep: the output holds the terms while they are summed, and the last pass
/// reads the logits again. That is right unless the two are the same memory.
void soft_max_by_rereading(const Rows& call) {
  std::vector<float> logits(call.lanes);
  for (int64_t row = 0; row < call.all_rows(); ++row) {
    float* out = call.out + row * call.lanes;
    kernels::read_logits(call, row, logits);
    const float maximum = std::max(std::ranges::max(logits), kernels::sink_of(call, row));
    double sum = std::exp(kernels::sink_of(call, row) - maximum);
    for (int64_t lane = 0; lane < call.lanes; ++lane) {
      out[lane] = std::exp(logits[lane] - maximum);
      sum += out[lane];
    }
    kernels::read_logits(call, row, logits);
    for (int64_t lane = 0; lane < call.lanes; ++lane)
      out[lane] = std::exp(logits[lane] - maximum) / static_cast<float>(sum);
  }
}

/// Two simulated warps take the tiles of each row in turn, and add their sums through one shared
/// buffer. A barrier follows the writes. None follows the reads, so a warp that runs ahead can
/// write its sum of the next row before the other has read this row's.
class RacingWarps {
 public:
  explicit RacingWarps(const Rows& call) : call_(call) {}

  void run() {
    std::minstd_rand scheduler(std::random_device{}());
    for (int warp = 0; warp < warps; ++warp) write_sum(warp, 0);
    for (int64_t row = 0; row < call_.all_rows(); ++row) {
      // Between two barriers each warp takes two steps, and the warps interleave in any order.
      std::array<int, 4> turns = {0, 0, 1, 1};
      std::shuffle(turns.begin(), turns.end(), scheduler);
      std::array<int, warps> steps_taken{};
      for (const int warp : turns) {
        if (steps_taken[warp]++ == 0) {
          read_sums_and_store(warp, row);
        } else if (row + 1 < call_.all_rows()) {
          write_sum(warp, row + 1);
        }
      }
    }
  }

 private:
  static constexpr int warps = 2;

  static bool owns(int warp, int64_t lane) { return lane / warp_lanes % warps == warp; }

  void write_sum(int warp, int64_t row) {
    std::vector<float>& terms = terms_[warp];
    terms.resize(call_.lanes);
    kernels::read_logits(call_, row, terms);
    const float sink = kernels::sink_of(call_, row);
    const float maximum = std::max({std::ranges::max(terms), sink, finite_floor});
    double sum = warp == 0 ? std::exp(sink - maximum) : 0;
    for (int64_t lane = 0; lane < call_.lanes; ++lane) {
      if (!owns(warp, lane)) continue;
      terms[lane] = std::exp(terms[lane] - maximum);
      sum += terms[lane];
    }
    shared_sums_[warp] = static_cast<float>(sum);
  }

  void read_sums_and_store(int warp, int64_t row) {
    const float sum = shared_sums_[0] + shared_sums_[1];
    for (int64_t lane = 0; lane < call_.lanes; ++lane) {
      if (owns(warp, lane))
        call_.out[row * call_.lanes + lane] = sum == 0 ? 0 : terms_[warp][lane] / sum;
    }
  }

  Rows call_;
  std::array<float, warps> shared_sums_{};
  /// Each warp's own registers.
  std::array<std::vector<float>, warps> terms_;
};

}  // namespace

void add_soft_max_pass_faults(std::vector<Fault>& faults) {
  FaultList<Rows> list(faults);
  list.add(
      "masked-tile", "masks", "a running maximum starts from a wholly masked tile", {"non-finite"},
      [](const Rows& c) { return c.mask != nullptr; },
      online_soft_max([](float sink) { return sink; }));
  list.add(
      "sink-outside-maximum", "soft-max range",
      "a sink does not join the maximum, in a kernel that rescales by it", {"non-finite"},
      [](const Rows& c) { return c.sinks != nullptr; },
      online_soft_max([](float /*sink*/) { return finite_floor; }));
  list.add(
      "reread-in-place", "stale memory",
      "a long row is read again after its exponentials were written over it",
      [](const Rows& c) { return c.logits == c.out && c.lanes > 4096; }, soft_max_by_rereading);
  list.add(
      "race", "race",
      "no barrier keeps a warp from overwriting a shared sum that another has yet to read",
      [](const Rows& c) { return c.lanes > warp_lanes && c.all_rows() > 1; },
      [](const Rows& c) { RacingWarps(c).run(); });
}

}  // namespace test_ops
