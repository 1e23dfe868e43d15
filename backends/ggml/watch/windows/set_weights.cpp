#include "backends/ggml/watch/windows/set_weights.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "backends/ggml/watch/nodes.hpp"
#include "backends/system/system.hpp"

namespace test_ops::watch {
namespace {

Name remote_family;

struct FileLocation {
  int file = -1;
  uint64_t offset = 0;
  size_t bytes = 0;
};

class SetWeights {
 public:
  void remember(const Tensor* tensor, std::span<const std::byte> bytes, size_t offset) {
    const std::lock_guard lock(mutex_);
    if (overwritten_.contains(key_of(tensor))) return;
    const size_t whole = program_ggml().nbytes(tensor);
    if (const auto mapped = bytes.size() == whole ? mapped_location(bytes) : std::nullopt) {
      locations_[key_of(tensor)] = *mapped;
      return;
    }
    if (copies_ < 0) {
      std::error_code no_folder;
      copies_ = open_nameless_file(std::filesystem::temp_directory_path(no_folder));
    }
    FileLocation& location = locations_[key_of(tensor)];
    if (location.file != copies_ || location.bytes != whole)
      location = {copies_, std::exchange(copied_bytes_, copied_bytes_ + whole), whole};
    if (pwrite(copies_, bytes.data(), bytes.size(), static_cast<off_t>(location.offset + offset)) !=
        std::ssize(bytes))
      locations_.erase(key_of(tensor));
  }

  bool recall(const Tensor* tensor, std::span<std::byte> room, size_t offset) {
    const std::lock_guard lock(mutex_);
    const auto found = locations_.find(key_of(tensor));
    return found != locations_.end() &&
           pread(found->second.file, room.data(), room.size(),
                 static_cast<off_t>(found->second.offset + offset)) == std::ssize(room);
  }

  bool holds(const Tensor* tensor) {
    const std::lock_guard lock(mutex_);
    return locations_.contains(key_of(tensor));
  }

  void forget(const Tensor* tensor) {
    const std::lock_guard lock(mutex_);
    if (locations_.erase(key_of(tensor)) > 0) overwritten_.insert(key_of(tensor));
  }

 private:
  using Key = std::pair<const Tensor*, void*>;

  static Key key_of(const Tensor* tensor) { return {tensor, tensor->data}; }

  /// Only for a mapping that cannot differ from its file.
  std::optional<FileLocation> mapped_location(std::span<const std::byte> bytes) {
    const auto address = reinterpret_cast<uintptr_t>(bytes.data());
    for (const FileMapping& mapping : read_only_mappings()) {
      if (address < mapping.start || address + bytes.size() > mapping.end) continue;
      const auto [entry, added] = files_.try_emplace(mapping.identity);
      if (added) entry->second = open(mapping.path.c_str(), O_RDONLY | O_CLOEXEC);
      if (entry->second >= 0)
        return FileLocation{entry->second, mapping.offset + address - mapping.start, bytes.size()};
    }
    return std::nullopt;
  }

  std::mutex mutex_;
  std::map<Key, FileLocation> locations_;
  /// These are no weights. A server would have us copy its cache again for each prompt.
  std::set<Key> overwritten_;
  std::map<std::string, int> files_;
  int copies_ = -1;
  uint64_t copied_bytes_ = 0;
};

SetWeights& set_weights() {
  static auto* const weights = new SetWeights;
  return *weights;
}

ggml::BufferType* buffer_type_of(const Tensor* tensor) {
  return program_ggml().backend_buffer_get_type(tensor->buffer);
}

int usage_of(const Tensor* tensor) {
  return program_ggml().backend_buffer_get_usage(tensor->buffer);
}

/// Whether it lies with a backend that may keep weights in a layout of its own. CANN, Hexagon,
/// OpenCL and SYCL do, and behind RPC may be any of them. Reading a part of such a tensor may
/// abort, or write all of it.
bool has_own_layouts(const Tensor* tensor) {
  if (is_on_host(tensor)) return false;
  if (!special_buffer_of(tensor).empty()) return true;
  const ProgramGgml& ggml = program_ggml();
  if (is_tensor_parallel(device_of(tensor))) return false;
  constexpr auto plain = std::to_array<std::string_view>(
      {"CPU", "CUDA", "ROCm", "MUSA", "Vulkan", "MTL", "Metal", "WebGPU"});
  const std::string_view family =
      server_of(device_of(tensor)).empty()
          ? ggml.backend_reg_name(ggml.backend_dev_backend_reg(device_of(tensor)))
          : remote_family.text();
  return std::ranges::count(plain, family) == 0;
}

}  // namespace

void note_remote_family(const Name& family) {
  remote_family = family;
}

ggml::Device* device_of(const Tensor* tensor) {
  return program_ggml().backend_buft_get_device(buffer_type_of(tensor));
}

std::string_view server_of(ggml::Device* device) {
  const bool is_remote =
      std::string_view(program_ggml().backend_dev_name(device)).starts_with("RPC");
  return is_remote ? program_ggml().backend_dev_description(device) : "";
}

bool is_tensor_parallel(ggml::Device* device) {
  return device != nullptr && program_ggml().backend_dev_backend_reg(device) == nullptr;
}

bool is_on_host(const Tensor* tensor) {
  // Over several CPUs, the tensor-parallel device calls its memory the host's.
  return tensor->buffer == nullptr ||
         (program_ggml().backend_buft_is_host(buffer_type_of(tensor)) &&
          !is_tensor_parallel(device_of(tensor)));
}

bool is_weights(const Tensor* tensor) {
  return tensor->buffer != nullptr && usage_of(tensor) == ggml::usage_weights;
}

bool is_scratch(const Tensor* tensor) {
  return tensor->buffer != nullptr && usage_of(tensor) == ggml::usage_compute;
}

std::string special_buffer_of(const Tensor* tensor) {
  if (is_on_host(tensor)) return {};
  const ProgramGgml& ggml = program_ggml();
  ggml::Device* device = device_of(tensor);
  const std::string_view name = ggml.backend_buft_name(buffer_type_of(tensor));
  const bool special = device == nullptr || name.ends_with("_Split") ||
                       std::string_view(ggml.backend_dev_name(device)) == "CPU";
  return special ? std::string(name) : "";
}

bool may_be_rearranged(const Tensor* tensor) {
  return has_own_layouts(tensor) &&
         (type_of(tensor).is_quantized || is_weights(tensor) || !special_buffer_of(tensor).empty());
}

bool can_be_read_back(const Tensor* tensor) {
  if (is_on_host(tensor)) return true;
  if (is_tensor_parallel(device_of(tensor)) || !special_buffer_of(tensor).empty()) return false;
  // CANN and SYCL give back some weights as they have rearranged them.
  return !may_be_rearranged(tensor) || !is_weights(tensor);
}

void remember_weights(const Tensor* tensor, std::span<const std::byte> bytes, size_t offset) {
  // A program may call a buffer its weights only once it has filled it.
  if (!has_own_layouts(tensor) || (is_scratch(tensor) && !may_be_rearranged(tensor))) return;
  if (tensor->view_src != nullptr) return set_weights().forget(tensor->view_src);
  set_weights().remember(tensor, bytes, offset);
}

void forget_weights(std::span<Tensor* const> nodes) {
  for (const Tensor* node : nodes) {
    if (!is_view(node)) set_weights().forget(storage_of(node));
  }
}

bool is_remembered(const Tensor* tensor) {
  return set_weights().holds(storage_of(tensor));
}

bool recall_weights(const Tensor* tensor, std::span<std::byte> room, size_t offset) {
  return set_weights().recall(storage_of(tensor), room, tensor->view_offs + offset);
}

}  // namespace test_ops::watch
