#include "backends/ggml/weight_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/ggml/device_facts.hpp"
#include "ops/graph/gradient.hpp"
#include "ops/near_miss.hpp"

namespace test_ops::ggml {
namespace {

/// Values of the option `weights`, in the order of ggml's buffer usages.
const std::vector<std::string> usage_names = {"plain", "weight", "compute"};
/// The value that gives each weight to the first extra buffer type that takes it, as llama.cpp
/// does.
constexpr std::string_view any_extra_buffer = "repack";

BufferType* split_buffer_type(const Library& ggml, Device* device,
                              const std::vector<double>& given) {
  auto* split =
      extension_of<BufferType*(int, const float*)>(ggml, device, "ggml_backend_split_buffer_type");
  if (split == nullptr)
    throw Unavailable("this device, in this version of ggml, has no split buffers");
  const size_t devices = ggml.backend_reg_dev_count(ggml.backend_dev_backend_reg(device));
  if (given.size() > devices) {
    throw Unavailable(
        fmt::format("split has {} shares, and ggml has {} such devices", given.size(), devices));
  }
  // ggml reads a share for as many devices as it could have.
  std::vector<float> shares(given.begin(), given.end());
  shares.resize(256);
  return split(index_in_registry(ggml, device), shares.data());
}

}  // namespace

WeightChoice::WeightChoice(const Library& ggml, Device* device, const BackendSpec& spec) {
  const std::string wanted =
      spec.options.contains("weights") ? spec.options.at("weights") : usage_names[usage_any];
  auto* list =
      extension_of<BufferType**(Device*)>(ggml, device, "ggml_backend_dev_get_extra_bufts");
  for (BufferType** type = list == nullptr ? nullptr : list(device);
       type != nullptr && *type != nullptr; ++type) {
    const std::string& name = extra_names_.emplace_back(ggml.backend_buft_name(*type));
    if (wanted != name && wanted != any_extra_buffer) continue;
    special_.push_back(*type);
    features_.push_back("buffer=" + name);
  }
  std::vector<std::string> names = usage_names;
  names.emplace_back(any_extra_buffer);
  names.insert(names.end(), extra_names_.begin(), extra_names_.end());
  if (const size_t chosen = index_of_name("weights", wanted, names); chosen < usage_names.size()) {
    usage_ = static_cast<int>(chosen);
  } else if (special_.empty()) {
    throw Unavailable("this device has no repacking buffers");
  }
  if (usage_ == usage_compute) features_.emplace_back("weights=compute");
  if (const std::vector<double> shares = spec.shares(); !shares.empty()) {
    are_split_ = true;
    special_.push_back(split_buffer_type(ggml, device, shares));
  }
}

bool WeightChoice::are_special_for(const Case& subject) const {
  const Family family = subject.op().family;
  return !special_.empty() && (family == Family::product || family == Family::graph);
}

void WeightChoice::describe(BackendInfo& info) const {
  info.extra_buffers = extra_names_;
  if (extra_names_ == std::vector<std::string>{"CPU_REPACK"})
    info.extra_buffers[0] = any_extra_buffer;
  std::ranges::copy(features_, std::back_inserter(info.traits.features));
}

/// These buffers take only whole matrices, and crash on a type that they do not know.
WeightBuffers WeightChoice::buffers_of(
    const Graph& graph, const std::function<bool(const WeightBuffers&)>& is_supported) const {
  WeightBuffers buffers(graph.storages.size());
  if (special_.empty() || has_gradients(graph)) return buffers;
  for (size_t storage = 0; storage < buffers.size(); ++storage) {
    const bool split_experts =
        are_split_ && std::ranges::any_of(graph.nodes, [&](const Node& node) {
          return node.is(ops::mul_mat_id) && node.reads(storage);
        });
    if (!graph.holds_whole_weights(storage) || split_experts) continue;
    const auto takes_them = [&](BufferType* type) {
      buffers[storage] = type;
      return is_supported(buffers);
    };
    if (std::ranges::none_of(special_, takes_them)) buffers[storage] = nullptr;
  }
  return buffers;
}

}  // namespace test_ops::ggml
