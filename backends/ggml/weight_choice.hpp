#pragma once

#include <functional>

#include "backends/backend.hpp"
#include "backends/ggml/running/target.hpp"
#include "backends/spec.hpp"

namespace test_ops::ggml {

/// The buffers that the options `weights` and `split` choose for a device's weights.
class WeightChoice {
 public:
  /// Throws Unavailable if the device has no such buffers.
  WeightChoice(const Library& ggml, Device* device, const BackendSpec& spec);

  /// Of the device's usual buffers.
  int usage() const { return usage_; }
  bool are_split() const { return are_split_; }
  /// Whether the case is only worth running with some of its weights in special buffers.
  bool are_special_for(const Case& subject) const;
  void describe(BackendInfo& info) const;

  /// Gives each weight the first special buffer type with which the device supports the graph.
  WeightBuffers buffers_of(const Graph& graph,
                           const std::function<bool(const WeightBuffers&)>& is_supported) const;

 private:
  int usage_ = usage_any;
  bool are_split_ = false;
  std::vector<BufferType*> special_;
  std::vector<std::string> extra_names_;
  std::vector<std::string> features_;
};

}  // namespace test_ops::ggml
