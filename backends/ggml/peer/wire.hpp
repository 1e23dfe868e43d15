#pragma once

// What the library inside a test-backend-ops program is told, and what it writes. One build makes
// both ends, so plain structs travel as their bytes.

#include <cstdint>

#include "backends/ggml/import/seen_tensor.hpp"

namespace test_ops::ggml::peer {

/// The path of a file that starts with the Orders. The library adds its answer.
inline constexpr const char* file_variable = "TEST_OPS_PEER";

/// In place of a case's number: list the graphs of all, and run none.
inline constexpr int64_t every_case = -1;

struct Orders {
  /// Of the case to run, from 0, in the program's order.
  int64_t number = every_case;
  uint64_t seed = 0;
  /// If it is set, another run's memory follows the orders, and the program is to judge that.
  bool judges = false;
};

/// Each is a Head and its bytes.
enum class Part : int64_t {
  /// The path of the program's libggml-base; empty if it has none.
  library,
  /// Why its ggml cannot be read.
  problem,
  /// A name that the program takes from its libraries.
  symbol,
  /// The SeenTensors of one case.
  graph,
  /// The bytes of each tensor that has memory of its own, in the order of the graph.
  memory_before,
  memory_after,
  /// The program has compared two results. It prints something if they differ too much.
  comparison
};

struct Head {
  Part part;
  /// How much the program had printed when the case or the comparison began.
  int64_t printed;
  uint64_t bytes;
};

/// The NMSE of the two results with which the library finds out the program's limit.
inline constexpr double probe_error = 9;

}  // namespace test_ops::ggml::peer
