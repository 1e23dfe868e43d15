#pragma once

#include <array>

#include "ops/cases/field.hpp"

namespace test_ops {

/// Rows are moved by a function of ggml's backend interface, and by no kernel. Each is named
/// without `ggml_backend_tensor_`.
enum class Transfer : int64_t {
  set,
  set_async,
  set_2d,
  set_2d_async,
  set_n,
  get,
  get_async,
  get_2d,
  get_2d_async,
  get_n,
  copy,
  copy_async,
  copy_n,
  memset
};

inline constexpr auto transfer_names = std::to_array<Choice>({{"set", 0},
                                                              {"set_async", 1},
                                                              {"set_2d", 2},
                                                              {"set_2d_async", 3},
                                                              {"set_n", 4},
                                                              {"get", 5},
                                                              {"get_async", 6},
                                                              {"get_2d", 7},
                                                              {"get_2d_async", 8},
                                                              {"get_n", 9},
                                                              {"copy", 10},
                                                              {"copy_async", 11},
                                                              {"copy_n", 12},
                                                              {"memset", 13}});

/// How a device carries out a graph that is one copy of rows.
struct TransferCall {
  Transfer function;
  /// Whether it is given views of the rows, and not their whole tensors with an offset.
  bool takes_views;
};

}  // namespace test_ops
