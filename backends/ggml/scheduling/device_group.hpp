#pragma once

#include <map>

#include "backends/ggml/running/device_queue.hpp"
#include "backends/spec.hpp"

namespace test_ops::ggml {

/// Unless this is 0, CUDA rounds partial sums to bf16 on their way between devices. Limits that
/// allowed for that would hide the errors of a split.
inline constexpr const char* bf16_sums_variable = "GGML_CUDA_AR_BF16_THRESHOLD";

/// The devices that one scheduler drives, in its order: the tensor-parallel device if there is one,
/// those that the user named, and the CPU.
class DeviceGroup {
 public:
  struct Member {
    std::string name;
    Device* device;
    /// Whom to ask what it supports: itself, or for a remote device its twin.
    Device* adviser;
    DeviceQueue queue;
  };

  /// Throws Unavailable and std::invalid_argument.
  DeviceGroup(const Library& ggml, const BackendSpec& spec, const BackendSettings& settings);
  DeviceGroup(const DeviceGroup&) = delete;
  DeviceGroup& operator=(const DeviceGroup&) = delete;

  const Library& library() const { return ggml_; }
  const std::vector<Member>& members() const { return members_; }
  bool splits_tensors() const { return splits_tensors_; }
  /// The indices of those that the user named.
  const std::vector<size_t>& named() const { return named_; }
  size_t host() const { return members_.size() - 1; }
  /// Those of the option `split`; empty if it is not given.
  const std::vector<double>& shares() const { return shares_; }

  /// Where each member keeps what it computes. As in llama.cpp, the CPU uses pinned memory.
  std::vector<BufferType*> buffer_types() const;

  /// Forgets the buffers of the last scheduler, which have been freed.
  void start_afresh();

  /// What the tensor-parallel device is told of its tensors. Each device holds all of any other.
  std::map<const Tensor*, SplitState> split_states;

 private:
  void add(const std::string& name, Device* device, Device* adviser);
  void add_tensor_parallel_device(std::vector<Device*> parts);

  const Library& ggml_;
  bool splits_tensors_;
  std::vector<double> shares_;
  std::vector<Member> members_;
  std::vector<size_t> named_;
};

}  // namespace test_ops::ggml
