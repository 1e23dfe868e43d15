#pragma once

#include "ops/cases/field.hpp"
#include "ops/graph/graph.hpp"

namespace test_ops {

/// How the tensors of a case lie in memory. Every op has these keys, and needs no code for them.
struct Arrangement {
  /// docs/memory.md says what each is.
  enum Kind : int64_t {
    usual,
    shifted,
    row_gaps,
    batch_gaps,
    sliced,
    middle_swapped,
    rotated,
    transposed,
    sliced_transposed,
    channels_first,
    stepped,
    reused,
    written,
    far,
    farther,
    last,
    contended
  };
  static constexpr int64_t every_tensor = -1;

  int64_t kind = usual;
  /// An index into `arranged_tensors`.
  int64_t tensor = every_tensor;

  Fields fields();
  /// Whether the tensors get other strides, on the host too.
  bool changes_strides() const { return kind > usual && kind < reused; }
  /// Whether a tensor takes gigabytes on the device.
  bool has_wide_offsets() const { return kind >= far && kind <= last; }
  bool operator==(const Arrangement&) const = default;
};

/// The inputs, and then the result.
Inputs arranged_tensors(const Graph& graph);

/// Throws std::invalid_argument if the graph's ops do not take it.
Graph arranged(Graph graph, const Arrangement& arrangement);

}  // namespace test_ops
