// Kernels that die, hang or return an error.

#include <csignal>
#include <cstdio>
#include <cstdlib>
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
  using kernels::MulMatCall;
  using kernels::SoftMaxCall;
  FaultList<MulMatCall> products(faults);
  FaultList<SoftMaxCall> rows(faults);

  products.add(
      "abort-on-batches", "false support", "claims any batch count, then aborts past 65,535",
      {"crash"}, [](const MulMatCall& c) { return c.all_batches() > 65535; },
      [](MulMatCall /*c*/) { fail_assertion(); });
  products.add(
      "error-status", "false support", "claims f16 activations in a view, then returns an error",
      {"error"},
      [](const MulMatCall& c) {
        return c.activations.format == kernels::Format::f16 && c.activations.element == 2 &&
               c.n == 4 && c.activations.row % 4 != 0;
      },
      [](MulMatCall /*c*/) { throw ErrorStatus("misaligned address"); });
  rows.add(
      "hang", "hang", "a barrier waits for ever on a row of 1,025", {"timeout"},
      [](const SoftMaxCall& c) {
        return c.lanes == 1025 && c.mask == nullptr && c.sinks == nullptr && c.out != c.logits;
      },
      [](SoftMaxCall /*c*/) { wait_for_ever(); });
  rows.add(
      "mixed-deaths", "false support",
      "aborts, faults, exits, is killed, throws or hangs on rows of odd length",
      {"crash", "timeout"}, [](const SoftMaxCall& c) { return c.lanes % 2 == 1; }, die_by_length);
}

}  // namespace test_ops
