// Faults of the recurrent layers, CUMSUM and SOLVE_TRI.
#include <numeric>
#include "backends/faulty/node_faults.hpp"

namespace test_ops {
namespace {

void restart_sums(BoundedRow& row) {
  constexpr size_t block = 4096;
  for (size_t i = row.size(); i-- > block;)
    row[i] = row[i].value - row[i / block * block - 1].value;
}

/// The tokens are the third dimension of the input.
NodeFaultList::Kernel forgetting_at_chunks(size_t decay_input, double nothing) {
  return [=](const NodeCall& c) {
    changing_input(decay_input, [&](int64_t row, Values& decay) {
      const int64_t token = c.inputs[decay_input].coordinates_of(row)[2];
      if (token > 0 && token % 64 == 0) std::ranges::fill(decay, nothing);
    })(c);
  };
}

}  // namespace

void add_scan_faults(std::vector<Fault>& faults) {
  NodeFaultList list(faults);
  list.add("state-lost-at-chunk", "tail",
           "GATED_DELTA_NET starts each chunk of 64 tokens from an empty state", wrong_numbers,
           node_is(ops::gated_delta_net), forgetting_at_chunks(3, -1000));
  list.add("decay-in-f16", "lost precision", "RWKV_WKV7 keeps its decays in f16", wrong_numbers,
           node_is(ops::rwkv_wkv7), changing_input(1, [](int64_t /*row*/, Values& decay) {
             for (double& value : decay) value = f16_format.nearest(value);
           }));
  list.add("decay-never-zero", "formula",
           "GATED_LINEAR_ATTN raises its decays to 0.01, to take their logarithms", wrong_numbers,
           node_is(ops::gated_linear_attn), changing_input(3, [](int64_t /*row*/, Values& decay) {
             for (double& value : decay) value = std::max(value, 0.01);
           }));
  list.add("state-of-own-sequence", "layout", "SSM_SCAN ignores the numbers of the states",
           wrong_numbers, node_is(ops::ssm_scan),
           changing_input(
               6, [](int64_t /*row*/, Values& ids) { std::iota(ids.begin(), ids.end(), 0); }));
  list.add("earlier-states-unwritten", "stale memory",
           "SSM_SCAN writes only the last of the states that it should keep", {"unwritten"},
           node_is(ops::ssm_scan), [](NodeCall c) {
             c.node.parts[1].layout.shape[3] = c.node.parts[0].layout.shape[3];
             compute(c);
           });
  list.add("carry-lost", "tail", "CUMSUM starts again after each 4,096 lanes", wrong_numbers,
           node_is(ops::cumsum), changing_rows(restart_sums));
  list.add("solve-64-columns", "tail", "SOLVE_TRI drops the terms past column 64", wrong_numbers,
           node_is(ops::solve_tri), changing_input(0, [](int64_t row, Values& a) {
             for (int64_t i = 64; i < row % std::ssize(a); ++i) a[i] = 0;
           }));
}

}  // namespace test_ops
