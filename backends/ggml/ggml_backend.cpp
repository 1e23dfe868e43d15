#include "backends/ggml/ggml_backend.hpp"

#include <algorithm>

#include "backends/copy_bandwidth.hpp"
#include "backends/ggml/changes.hpp"
#include "backends/ggml/device_facts.hpp"
#include "backends/ggml/graph.hpp"
#include "backends/ggml/library/borrowed_codec.hpp"
#include "backends/ggml/library/op_names.hpp"
#include "backends/ggml/probe.hpp"
#include "backends/ggml/remote.hpp"
#include "backends/ggml/reproducer/program.hpp"
#include "backends/ggml/running/heap_anchors.hpp"
#include "backends/ggml/running/pinned_memory.hpp"
#include "backends/ggml/running/prepared.hpp"
#include "backends/ggml/running/rival.hpp"
#include "backends/ggml/running/transfers.hpp"
#include "backends/ggml/weight_choice.hpp"
#include "ops/memory/staging.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace ggml {
namespace {

const BackendSpec& checked(const BackendSpec& spec) {
  spec.allow_options(spec.is_remote()
                         ? std::vector<std::string>{"weights", "like", "features", "parallel"}
                         : std::vector<std::string>{"weights", "split", "threads", "parallel"});
  require(!spec.device.empty(),
          "name one of ggml's devices, as in -b ggml:CUDA0; `test-ops backends` lists them");
  return spec;
}

bool has_rival(const Graph& graph) {
  return graph.staging && graph.staging->has_rival;
}

bool is_transfer(const Graph& graph) {
  return graph.staging && graph.staging->transfer;
}

class GgmlBackend final : public Backend {
 public:
  GgmlBackend(const BackendSpec& spec, const BackendSettings& settings)
      : threads_(checked(spec).integer("threads", 1, 512, 0)),
        folder_(settings.ggml_dir),
        ggml_(folder_, spec.device == "CPU"),
        remote_(spec.is_remote() ? std::optional(Likeness(ggml_, spec)) : std::nullopt),
        device_(device_of(ggml_, spec, settings)),
        weights_(ggml_, device_, spec),
        queue_(ggml_, device_) {
    const std::string family =
        remote_ ? remote_->family : ggml_.backend_reg_name(ggml_.backend_dev_backend_reg(device_));
    target_ = {
        .library = &ggml_,
        .queue = &queue_,
        .buffers = ggml_.backend_dev_buffer_type(device_),
        .keeps_bytes = matches_any({"CPU", "BLAS", "CUDA", "ROCm", "MUSA", "Vulkan"}, family),
        .separate_tensors = settings.separate_tensors};
    info_ = {.traits = {spec.name(), "ggml:" + family,
                        remote_ ? remote_->features : features_of(ggml_, device_)},
             .description = ggml_.backend_dev_description(device_),
             .details = ggml_.details(),
             .on_host = ggml_.backend_buft_is_host(target_.buffers)};
    info_.arranges_memory = true;
    if (!info_.on_host) info_.memory_bytes = total_memory(ggml_, device_);
    target_.arena_buffers = &arena_buffers_.emplace(ggml_, target_.buffers, target_.keeps_bytes);
    info_.claims_any_op = remote_ && remote_->twin == nullptr;
    if (!remote_) fit_to_local(family, settings);
    set_threads();
    info_.library_ops = computing_op_names(ggml_);
    info_.untested_types = types_without_codec(ggml_);
    info_.untested_setters = unknown_setters(ggml_);
    info_.changed_ops = ops_with_changed_constructors(ggml_);
    info_.type_names = type_names_by_id(ggml_);
    target_.usage = weights_.usage();
    weights_.describe(info_);
    if (family == "CPU" && sums_f16_products_in_f16(target_)) {
      info_.traits.features.emplace_back("f16-sums");
      info_.details["probed"] = "it adds f16 products in f16";
    }
  }

  BackendInfo info() const override { return info_; }

  void lend_codecs(Codecs& codecs) const override { ggml::lend_codecs(ggml_, codecs); }

  std::string unsupported(const Case& subject) override {
    try {
      const Graph judged = graph_of(subject);
      if (is_transfer(judged)) {
        require_function(ggml_, judged.staging->transfer.value().function);
        return {};
      }
      const Graph& graph = judged.on_device();
      if (const std::string form = graph.uncommon_type(); !form.empty() && !graph.as_written)
        return "ggml has no " + form;
      if (std::string why = remote_ ? refusal_by_protocol(graph) : ""; !why.empty()) return why;
      const WeightBuffers buffers = weight_buffers_of(graph);
      if (!fits_in_buffers(graph)) return "a tensor is larger than this device's buffers can be";
      if (weights_.are_special_for(subject) &&
          std::ranges::count(buffers, nullptr) == std::ssize(buffers))
        return "its repacking or split buffers do not take these weights";
      const bool supported =
          device_supports(graph, buffers) &&
          (!graph.earlier || device_supports(*graph.earlier, weight_buffers_of(*graph.earlier)));
      return supported ? "" : "ggml_backend_dev_supports_op says no";
    } catch (const Inexpressible& refusal) {
      return refusal.what();
    }
  }

  Placement placement(const Case& subject) override {
    const Graph graph = graph_of(subject);
    Placement result{static_cast<int64_t>(ggml_.backend_buft_get_alignment(target_.buffers)),
                     std::vector<int64_t>(graph.storages.size())};
    claim_room(graph, result.claimed);
    if (graph.earlier) claim_room(*graph.earlier, result.claimed);
    return result;
  }

  std::shared_ptr<std::byte[]> image_memory(int64_t bytes) override {
    return pinned_ ? pinned_->take(bytes) : nullptr;
  }

  std::unique_ptr<Prepared> prepare(const Case& /*subject*/, const Arena& arena) override {
    Target target = target_for(arena.graph);
    // Older CUDA backends replay their last graph if only an op's parameters differ. Which case
    // came before depends on the threads, so no case may have the addresses of a recent one.
    target.shift = prepared_++ % 64 *
                   std::max<int64_t>(256, ggml_.backend_buft_get_alignment(target_.buffers));
    return has_rival(arena.graph) ? prepare_with_rival(target, device_, arena)
                                  : prepare_graph(target, arena);
  }

  void give_memory_back() override {
    target_.arena_buffers->give_memory_back();
    // A queue keeps the largest scratch memory that any kernel has needed.
    if (!info_.on_host) queue_.start();
  }

  Reproducer reproducer(const Arena& arena, const Reproduction& shown) override {
    require(!weights_.are_split(), "a reproducer cannot use split buffers");
    require(!has_rival(arena.graph), "a reproducer cannot run a second thread");
    require(!is_transfer(arena.graph), "a reproducer runs a graph, and a TRANSFER has none");
    const std::string name = remote_ ? remote_->device_name : ggml_.backend_dev_name(device_);
    require(!name.empty(),
            "a reproducer runs on the server's machine, so give like= to name its backend");
    return write_program(target_for(arena.graph), name, Installation(folder_), arena, shown);
  }

  double copy_bandwidth() override {
    const auto context = ggml_.new_context(2 * ggml_.tensor_overhead());
    const auto buffer = ggml_.new_buffer(target_.buffers, 2 * copy_test_bytes, usage_any);
    auto* base = static_cast<char*>(ggml_.backend_buffer_get_base(buffer.get()));
    std::array<Tensor*, 2> halves{};
    for (size_t i = 0; i < halves.size(); ++i) {
      halves[i] = ggml_.new_tensor(context.get(), type_i8, 1, &copy_test_bytes);
      ggml_.backend_tensor_alloc(buffer.get(), halves[i], base + i * copy_test_bytes);
    }
    ggml_.backend_tensor_copy(halves[1], halves[0]);
    return measure_copies([&] { ggml_.backend_tensor_copy(halves[0], halves[1]); });
  }

 private:
  void fit_to_local(const std::string& family, const BackendSettings& settings) {
    if (family == "CPU") target_.all_threads = &all_threads_.emplace(ggml_, target_.buffers);
    if (matches_any({"CUDA", "ROCm", "MUSA"}, family)) target_.recent_contexts = &recent_contexts_;
    // A new process needs half a second to start CUDA, and the suite meets over a thousand
    // assertions.
    if (family == "CUDA" && settings.may_survive_aborts) queue_.survive_assertions();
    if (family != "CUDA") return;
    pinned_.emplace(ggml_, ggml_.backend_dev_host_buffer_type(device_));
    anchors_ = heap_anchors(ggml_, target_.buffers);
  }

  Target target_for(const Graph& graph) const {
    Target target = target_;
    if (target.usage == usage_any && std::ranges::any_of(graph.storages, &Storage::constant))
      target.usage = usage_weights;
    target.weight_buffers = [this](const Graph& one) { return weight_buffers_of(one); };
    return target;
  }

  WeightBuffers weight_buffers_of(const Graph& graph) const {
    return weights_.buffers_of(
        graph, [&](const WeightBuffers& buffers) { return device_supports(graph, buffers); });
  }

  void set_threads() {
    target_.set_threads =
        extension_of<void(Queue*, int)>(ggml_, device_, "ggml_backend_set_n_threads");
    if (target_.set_threads == nullptr) return;
    info_.thread_counts = usual_thread_counts(info_.traits.features);
    if (threads_ > 0) info_.thread_counts = {{threads_}};
    info_.parallel_units = info_.thread_counts[0][0];
    // In a batch of small samples, threads would spend longer at their barriers than at work.
    info_.batch_threads = std::max(threads_, 1);
  }

  bool fits_in_buffers(const Graph& graph) const {
    const size_t most = ggml_.backend_buft_get_max_size(target_.buffers);
    return std::ranges::all_of(graph.storages, [&](const Storage& storage) {
      return static_cast<size_t>(storage.layout.extent()) <= most;
    });
  }

  Library::ContextPointer scratch_context(const Graph& graph) const {
    return ggml_.new_context(context_bytes(ggml_, graph));
  }

  void claim_room(const Graph& graph, std::vector<int64_t>& claimed) const {
    const auto context = scratch_context(graph);
    const SampleTensors tensors = build_tensors(ggml_, context.get(), graph);
    for (size_t i = 0; i < claimed.size(); ++i) {
      const size_t bytes = ggml_.backend_buft_get_alloc_size(target_.buffers, tensors.storages[i]);
      claimed[i] = std::max(claimed[i], static_cast<int64_t>(bytes));
    }
  }

  bool device_supports(const Graph& graph, const WeightBuffers& buffers) const {
    const auto context = scratch_context(graph);
    const SampleTensors tensors = build_tensors(ggml_, context.get(), graph);
    std::vector<Library::BufferPointer> empty;
    for (size_t i = 0; i < buffers.size(); ++i) {
      if (buffers[i] != nullptr)
        tensors.storages[i]->buffer =
            empty.emplace_back(ggml_.new_buffer(buffers[i], 0, usage_weights)).get();
    }
    Device* asked = remote_ && remote_->twin != nullptr ? remote_->twin : device_;
    const auto supported = [&](Tensor* node) { return ggml_.backend_dev_supports_op(asked, node); };
    return std::ranges::all_of(tensors.nodes, supported) &&
           std::ranges::all_of(tensors.inner, supported);
  }

  int threads_;
  std::string folder_;
  Library ggml_;
  std::optional<Likeness> remote_;
  Device* device_;
  WeightChoice weights_;
  DeviceQueue queue_;
  Target target_;
  BackendInfo info_;
  std::optional<ArenaBuffers> arena_buffers_;
  std::optional<AllThreadsNode> all_threads_;
  RecentContexts recent_contexts_;
  std::optional<PinnedMemory> pinned_;
  std::vector<Library::BufferPointer> anchors_;
  int64_t prepared_ = 0;
};

}  // namespace
}  // namespace ggml

std::unique_ptr<Backend> open_ggml(const BackendSpec& spec, const BackendSettings& settings) {
  return std::make_unique<ggml::GgmlBackend>(spec, settings);
}

std::vector<std::string> ggml_device_names(const BackendSettings& settings) {
  const ggml::Library library(settings.ggml_dir);
  std::vector<std::string> names;
  const std::string& servers = settings.rpc_servers;
  for (ggml::Device* device :
       servers.empty() ? library.devices() : remote_devices(library, servers))
    names.push_back(std::string("ggml:") + library.backend_dev_name(device));
  return names;
}

}  // namespace test_ops
