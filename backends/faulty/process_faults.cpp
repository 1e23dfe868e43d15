// Kernels that die, hang, race, or depend on what ran before them.

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>

#include "backends/backend.hpp"
#include "backends/faulty/fault.hpp"

namespace test_ops {
namespace {

[[noreturn]] void fail_assertion() {
  std::fputs("kernel.cpp:42: ASSERT(ne00 % 2 == 0) failed\n", stderr);
  std::abort();
}

void wait_for_ever() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

/// The row length picks the way to die, so that one run meets them all.
void die_by_length(const kernels::SoftMaxCall& call) {
  std::printf("chatter on standard output: {\"type\": \"<&'\x1b[31m\xff\n");
  std::fflush(stdout);
  switch (call.lanes / 2 % 6) {
    case 0:
      fail_assertion();
    case 1:
      std::signal(SIGSEGV, SIG_DFL);
      std::raise(SIGSEGV);
      break;
    case 2:
      std::exit(0);
    case 3:
      std::raise(SIGKILL);
      break;
    case 4:
      throw std::runtime_error("an illegal memory access was encountered");
    default:
      wait_for_ever();
  }
}

}  // namespace

void add_process_faults(std::vector<Fault>& faults) {
  using kernels::compute;
  using kernels::MulMatCall;
  using kernels::SoftMaxCall;
  FaultList<MulMatCall> products(faults);
  FaultList<SoftMaxCall> rows(faults);

  products.add(
      "abort-on-batches", "false support", "claims any batch count, then aborts past 65,535",
      [](const MulMatCall& c) { return c.all_batches() > 65535; },
      [](MulMatCall /*c*/) { fail_assertion(); });
  products.add(
      "error-status", "false support", "claims f16 activations in a view, then returns an error",
      [](const MulMatCall& c) {
        return c.activations.format == kernels::Format::f16 && c.activations.element == 2 &&
               c.n == 4 && c.activations.row % 4 != 0;
      },
      [](MulMatCall /*c*/) { throw ErrorStatus("misaligned address"); });
  rows.add(
      "hang", "hang", "a barrier waits for ever on a row of 1,025",
      [](const SoftMaxCall& c) {
        return c.lanes == 1025 && c.mask == nullptr && c.sinks == nullptr && c.out != c.logits;
      },
      [](SoftMaxCall /*c*/) { wait_for_ever(); });
  rows.add(
      "mixed-deaths", "false support",
      "aborts, faults, exits, is killed, throws or hangs on rows of odd length",
      [](const SoftMaxCall& c) { return c.lanes % 2 == 1; }, die_by_length);
  rows.add(
      "race", "race", "one run in three, a row is divided by its neighbour's sum",
      [](const SoftMaxCall& c) { return c.lanes > 32 && c.all_rows() > 1; },
      [](SoftMaxCall c) {
        compute(c);
        if (std::random_device()() % 3 != 0) return;
        const float largest = *std::max_element(c.out, c.out + c.lanes);
        const float neighbour = *std::max_element(c.out + c.lanes, c.out + 2 * c.lanes);
        for (int64_t lane = 0; lane < c.lanes; ++lane) c.out[lane] *= neighbour / largest;
      });
  products.add(
      "scratch-not-cleared", "stale memory",
      "a ragged row's padding keeps a value from an earlier, longer case",
      [](const MulMatCall& c) { return c.weights.format == kernels::Format::f32; },
      [scratch = std::vector<float>()](MulMatCall c) mutable {
        compute(c);
        scratch.resize(std::max<size_t>(scratch.size(), c.k + 1));
        kernels::widen_row(c.activations, c.activations.data, std::span(scratch).first(c.k));
        if (c.k % 2 == 1) c.out[0] += scratch[c.k];
      });
}

}  // namespace test_ops
