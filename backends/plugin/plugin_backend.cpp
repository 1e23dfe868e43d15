#include "backends/plugin/plugin_backend.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <filesystem>

#include "backends/plugin/plugin_parameters.hpp"
#include "backends/plugin/test_ops_plugin.h"
#include "ops/formats/fp8_codec.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// A test_ops_call and all that it points to.
class PluginCall {
 public:
  PluginCall(Case subject, const Operands& operands, const PluginOps& ops) {
    for (const Tensor& tensor : operands.outputs) outputs_.push_back(describe(tensor));
    for (const Tensor& tensor : operands.inputs) inputs_.push_back(describe(tensor));
    for (const Field& field : ops.fields(subject)) {
      parameters_.push_back({keep(field.name), keep(field.text()), field.number()});
    }
    call_ = {keep(op_name(subject)), inputs_.data(),     inputs_.size(),  outputs_.front(),
             parameters_.data(),     parameters_.size(), outputs_.data(), outputs_.size()};
  }
  PluginCall(const PluginCall&) = delete;
  PluginCall& operator=(const PluginCall&) = delete;

  const test_ops_call* get() const { return &call_; }

 private:
  const char* keep(std::string_view text) { return texts_.emplace_back(text).c_str(); }

  test_ops_tensor describe(const Tensor& tensor) {
    const bool absent = tensor.strides[0] == 0;
    test_ops_tensor described{absent ? nullptr : keep(tensor.type.name), {}, {}, tensor.data};
    std::ranges::copy(tensor.shape, described.ne);
    std::ranges::copy(tensor.strides, described.nb);
    return described;
  }

  std::deque<std::string> texts_;
  std::vector<test_ops_tensor> inputs_;
  std::vector<test_ops_tensor> outputs_;
  std::vector<test_ops_parameter> parameters_;
  test_ops_call call_{};
};

void check_plugin(const char* error) {
  if (error != nullptr) throw ErrorStatus(error);
}

test_ops_plugin with_host_memory(test_ops_plugin plugin) {
  plugin.allocate = [](size_t bytes) { return std::aligned_alloc(256, (bytes + 255) / 256 * 256); };
  plugin.release = std::free;
  plugin.upload = plugin.download = [](void* to, const void* from, size_t bytes) -> const char* {
    std::memcpy(to, from, bytes);
    return nullptr;
  };
  return plugin;
}

class PluginPrepared final : public Prepared {
 public:
  PluginPrepared(const test_ops_plugin& plugin, const PluginOps& ops, const Case& subject,
                 const Arena& arena, bool separate_tensors)
      : plugin_(plugin), base_(allocate(arena.bytes())) {
    for (int64_t slot = 0; slot < arena.slots; ++slot) {
      std::vector<std::byte*> addresses;
      for (size_t storage = 0; storage < arena.offsets.size(); ++storage) {
        const int64_t offset = arena.offset(slot, storage);
        addresses.push_back(separate_tensors ? allocate(arena.claimed[storage]) : base_ + offset);
        if (separate_tensors)
          separate_.push_back({addresses.back(), offset, arena.claimed[storage]});
      }
      calls_.emplace_back(subject, bind_operands(arena.graph, addresses), ops);
    }
  }

  void upload(std::span<const std::byte> image) override {
    check_plugin(plugin_.upload(base_, image.data(), image.size()));
    for (const auto& [address, offset, bytes] : separate_) {
      if (offset < std::ssize(image)) check_plugin(plugin_.upload(address, &image[offset], bytes));
    }
  }

  void run(int64_t slots, int64_t repeats) override {
    for (int64_t i = 0; i < slots * repeats; ++i)
      check_plugin(plugin_.run(calls_[i % slots].get()));
  }

  void download(std::span<std::byte> image) override {
    check_plugin(plugin_.download(image.data(), base_, image.size()));
    for (const auto& [address, offset, bytes] : separate_) {
      if (offset < std::ssize(image))
        check_plugin(plugin_.download(&image[offset], address, bytes));
    }
  }

  void upload_part(int64_t offset, std::span<const std::byte> bytes) override {
    if (!separate_.empty()) throw Declined(needs_whole_tensors);
    check_plugin(plugin_.upload(base_ + offset, bytes.data(), bytes.size()));
  }

  void download_part(int64_t offset, std::span<std::byte> bytes) override {
    check_plugin(plugin_.download(bytes.data(), base_ + offset, bytes.size()));
  }

 private:
  struct Separate {
    std::byte* address;
    int64_t offset;
    int64_t bytes;
  };

  std::byte* allocate(size_t bytes) {
    if (!memory_.emplace_back(plugin_.allocate(bytes), plugin_.release)) throw std::bad_alloc();
    return static_cast<std::byte*>(memory_.back().get());
  }

  const test_ops_plugin& plugin_;
  std::vector<std::unique_ptr<void, void (*)(void*)>> memory_;
  std::byte* base_;
  std::vector<Separate> separate_;
  std::deque<PluginCall> calls_;
};

class PluginBackend final : public Backend {
 public:
  PluginBackend(const BackendSpec& spec, const test_ops_plugin& plugin,
                const BackendSettings& settings)
      : plugin_(plugin.allocate == nullptr ? with_host_memory(plugin) : plugin),
        ops_(plugin.ops),
        info_{.traits = {spec.name(), "plugin", {}},
              .description = plugin.description == nullptr ? "" : plugin.description,
              .details = {{"libraries", std::filesystem::canonical(spec.device)}},
              .on_host = plugin.allocate == nullptr},
        separate_tensors_(settings.separate_tensors) {
    info_.ops = ops_.names();
  }

  BackendInfo info() const override { return info_; }

  void lend_codecs(Codecs& codecs) const override { add_fp8_codecs(codecs); }

  std::string unsupported(const Case& subject) override {
    if (std::string reason = ops_.refusal(subject); !reason.empty()) return reason;
    return declared_contract(subject).empty() ? "the plugin declines it" : "";
  }

  std::string declared_contract(const Case& subject) override {
    const Graph graph = graph_of(subject);
    const std::vector<std::byte*> nowhere(graph.storages.size());
    const PluginCall call(subject, bind_operands(graph, nowhere), ops_);
    const char* name = plugin_.contract(call.get());
    return name == nullptr ? "" : name;
  }

  std::unique_ptr<Prepared> prepare(const Case& subject, const Arena& arena) override {
    return std::make_unique<PluginPrepared>(plugin_, ops_, subject, arena, separate_tensors_);
  }

 private:
  test_ops_plugin plugin_;
  PluginOps ops_;
  BackendInfo info_;
  bool separate_tensors_;
};

}  // namespace

std::unique_ptr<Backend> open_plugin(const BackendSpec& spec, const BackendSettings& settings) {
  spec.allow_options({});
  const std::string& path = spec.device;
  std::error_code error;
  require(std::filesystem::is_regular_file(path, error),
          "no plugin at '{}'; write -b plugin:./libmine.so", path);
  const std::string full_path = std::filesystem::absolute(path);
  void* library = dlopen(full_path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const std::string cause = dlerror();
    require(!cause.starts_with(full_path), "not a usable plugin: {}", cause);
    throw Unavailable(cause);
  }
  auto* get_plugin =
      reinterpret_cast<decltype(&test_ops_get_plugin)>(dlsym(library, "test_ops_get_plugin"));
  require(get_plugin != nullptr, "{} lacks the symbol test_ops_get_plugin", path);
  const test_ops_plugin* plugin = get_plugin();
  if (plugin == nullptr) throw Unavailable("the plugin says that it cannot start");
  require(plugin->version == TEST_OPS_PLUGIN_VERSION,
          "{} is for version {} of the plugin header; build it again with this test-ops' header, "
          "which is version {}",
          path, plugin->version, TEST_OPS_PLUGIN_VERSION);
  require(plugin->ops != nullptr && plugin->contract != nullptr && plugin->run != nullptr,
          "{} must set ops, contract and run", path);
  require(plugin->allocate == nullptr || (plugin->release != nullptr && plugin->upload != nullptr &&
                                          plugin->download != nullptr),
          "{} sets allocate, so it must set release, upload and download", path);
  return std::make_unique<PluginBackend>(spec, *plugin, settings);
}

}  // namespace test_ops
