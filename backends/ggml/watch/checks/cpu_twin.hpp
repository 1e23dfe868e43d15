#pragma once

#include "backends/ggml/watch/groups.hpp"
#include "backends/ggml/watch/windows/tensor_bytes.hpp"

namespace test_ops::watch {

/// A group for which test-ops has no reference, built again in the host's memory for ggml's CPU
/// backend.
class CpuTwin {
 public:
  /// Before the group runs. Throws Unreadable.
  explicit CpuTwin(const Group& group);
  CpuTwin(const CpuTwin&) = delete;
  CpuTwin& operator=(const CpuTwin&) = delete;
  ~CpuTwin() { program_ggml().free(context_); }

  /// Runs the twin, and gives the check its result, NMSE and reason. Throws Unreadable.
  void compare(Check& check) const;

 private:
  Tensor* twin_of(const Tensor* tensor);
  void* memory_for(const Tensor* tensor, const Tensor* twin);

  const Group& group_;
  ggml::Context* context_;
  std::map<const Tensor*, Tensor*> twins_;
  std::vector<std::vector<std::byte>> memory_;
};

}  // namespace test_ops::watch
