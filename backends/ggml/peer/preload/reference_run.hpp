#pragma once

#include "backends/ggml/peer/preload/case_graph.hpp"

namespace test_ops::ggml::peer {

/// The program's own comparison of two results.
struct Comparison {
  bool (*compare)(int index, Tensor* got, Tensor* expected, void* state);
  void* state;
};

/// Answers with the case's data, and with what the CPU backend makes of it on one thread. Then it
/// has the program judge the memory that came with the orders, or else show its limit.
void run_reference(const CaseGraph& graph, Queue* cpu, ComputeGraph* computed,
                   const Comparison& comparison);

}  // namespace test_ops::ggml::peer
