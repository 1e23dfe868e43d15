#include "backends/ggml/scheduling/device_group.hpp"

#include <cstdlib>

#include "backends/backend.hpp"
#include "backends/ggml/device_facts.hpp"
#include "backends/ggml/remote.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml {
namespace {

bool asks_for_tensor_split(const BackendSpec& spec) {
  const auto mode = spec.options.find("parallel");
  return mode != spec.options.end() &&
         index_of_name("parallel", mode->second, {"layer", "tensor"}) == 1;
}

SplitState split_state_of(const Tensor* tensor, void* group) {
  const auto& states = static_cast<const DeviceGroup*>(group)->split_states;
  const auto found = states.find(tensor);
  return found == states.end() ? SplitState{} : found->second;
}

}  // namespace

DeviceGroup::DeviceGroup(const Library& ggml, const BackendSpec& spec,
                         const BackendSettings& settings)
    : ggml_(ggml), splits_tensors_(asks_for_tensor_split(spec)), shares_(spec.shares()) {
  const std::vector<BackendSpec> specs = spec.members();
  constexpr size_t most_devices = 8;
  require(specs.size() <= most_devices, "at most {} devices can work together", most_devices);
  require(!splits_tensors_ || specs.size() > 1,
          "parallel=tensor needs several devices, as in -b CUDA0+CUDA1,parallel=tensor");
  require(shares_.empty() || (splits_tensors_ && shares_.size() == specs.size()),
          "split needs parallel=tensor, and a share for each of the {} devices", specs.size());
  if (ggml.backend_sched_new == nullptr) throw Unavailable("this ggml has no scheduler");

  std::vector<Device*> devices;
  for (const BackendSpec& one : specs) devices.push_back(device_of(ggml, one, settings));
  if (splits_tensors_) add_tensor_parallel_device(devices);
  for (size_t i = 0; i < specs.size(); ++i) {
    Device* twin = specs[i].is_remote() ? Likeness(ggml, specs[i]).twin : nullptr;
    named_.push_back(members_.size());
    add(specs[i].device, devices[i], twin != nullptr ? twin : devices[i]);
  }
  Device* cpu = device_of(ggml, {"ggml", "CPU", {}}, settings);
  if (devices.back() != cpu) add("CPU", cpu, cpu);
  for (const Member& member : std::span(members_).subspan(named_[0])) {
    // Other workers share the cores, and thread counts are tested on one device.
    if (auto* set_threads =
            extension_of<void(Queue*, int)>(ggml_, member.device, "ggml_backend_set_n_threads"))
      set_threads(member.queue.get(), 1);
  }
}

std::vector<BufferType*> DeviceGroup::buffer_types() const {
  std::vector<BufferType*> types;
  for (const Member& member : members_)
    types.push_back(ggml_.backend_dev_buffer_type(member.device));
  if (BufferType* pinned = ggml_.backend_dev_host_buffer_type(members_[0].device))
    types.back() = pinned;
  return types;
}

void DeviceGroup::start_afresh() {
  split_states.clear();
  for (Member& member : members_) {
    // Its descriptor sets still name those buffers, and Mesa's software device follows even the
    // entries that a kernel does not use.
    if (member.name.find("Vulkan") != std::string::npos) member.queue.start();
  }
}

void DeviceGroup::add(const std::string& name, Device* device, Device* adviser) {
  members_.push_back({name, device, adviser, DeviceQueue(ggml_, device)});
}

void DeviceGroup::add_tensor_parallel_device(std::vector<Device*> parts) {
  // Before that, its SplitState had other members.
  if (ggml_.backend_meta_device == nullptr || ggml_.is_older_than({0, 14, 0}))
    throw Unavailable("parallel=tensor needs ggml 0.14 or later");
  setenv(bf16_sums_variable, "0", 0);
  Device* device = ggml_.backend_meta_device(parts.data(), parts.size(), split_state_of, this);
  add(ggml_.backend_dev_name(device), device, device);
}

}  // namespace test_ops::ggml
