#pragma once

#include "backends/ggml/library/library.hpp"
#include "ops/cases/case.hpp"

namespace test_ops::ggml {

/// One sample's tensors, not yet placed in memory.
struct SampleTensors {
  /// One for each storage of the signature. A mask that must be padded has more rows than that.
  std::vector<Tensor*> storages;
  /// The views and ops, each after its sources. The last is the result.
  std::vector<Tensor*> nodes;
};

/// An upper bound on the tensors that `build_tensors` makes.
size_t most_tensors(const Case& subject);

SampleTensors build_tensors(const Library& library, Context* context, const Case& subject,
                            const Signature& signature);

}  // namespace test_ops::ggml
