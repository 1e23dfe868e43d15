#include "backends/ggml/ggml_backend.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/copy_bandwidth.hpp"
#include "backends/ggml/graph.hpp"
#include "backends/ggml/library/borrowed_codec.hpp"
#include "backends/ggml/library/op_names.hpp"
#include "backends/ggml/prepared.hpp"
#include "backends/ggml/probe.hpp"
#include "ops/near_miss.hpp"
#include "ops/product/mul_mat_id.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace ggml {
namespace {

/// In the order of the option's values; the first three are ggml's buffer usages.
enum class WeightHome { plain, weight, compute, repack };

struct Options {
  WeightHome weights = WeightHome::plain;
  std::vector<double> shares;
  int threads = 0;

  explicit Options(const BackendSpec& spec) {
    spec.allow_options({"weights", "split", "threads"});
    require(!spec.device.empty(),
            "name one of ggml's devices, as in -b ggml:CUDA0; `test-ops backends` lists them");
    if (spec.options.contains("weights")) {
      weights = static_cast<WeightHome>(index_of_name("weights", spec.options.at("weights"),
                                                      {"plain", "weight", "compute", "repack"}));
    }
    shares = spec.shares();
    threads = spec.integer("threads", 1, 512, 0);
  }
};

class GgmlBackend final : public Backend {
 public:
  GgmlBackend(const BackendSpec& spec, const BackendSettings& settings)
      : options_(spec),
        ggml_(settings.ggml_dir),
        device_(find_device(spec.device)),
        registry_(ggml_.backend_dev_backend_reg(device_)),
        stream_(ggml_.backend_dev_init(device_, nullptr), ggml_.backend_free) {
    if (!stream_) throw Unavailable("ggml could not start " + spec.device);
    const std::string family = ggml_.backend_reg_name(registry_);
    target_ = {
        .library = &ggml_,
        .stream = stream_.get(),
        .buffers = ggml_.backend_dev_buffer_type(device_),
        .usage =
            options_.weights == WeightHome::repack ? usage_any : static_cast<int>(options_.weights),
        .keeps_bytes = matches_any({"CPU", "BLAS", "CUDA", "ROCm", "MUSA", "Vulkan"}, family),
        .separate_tensors = settings.separate_tensors};
    info_ = {.traits = {spec.name(), "ggml:" + family, features()},
             .description = ggml_.backend_dev_description(device_),
             .details = ggml_.details(),
             .on_host = ggml_.backend_buft_is_host(target_.buffers)};
    if (!info_.on_host && target_.keeps_bytes) target_.spare_buffers = &spare_buffers_;
    if (matches_any({"CUDA", "ROCm", "MUSA"}, family)) target_.recent_contexts = &recent_contexts_;
    set_threads();
    info_.library_ops = computing_op_names(ggml_);
    if (options_.weights == WeightHome::repack) find_repacking_buffers();
    if (!options_.shares.empty()) find_split_buffers();
    if (family == "CPU" && sums_f16_products_in_f16(target_)) {
      info_.traits.features.emplace_back("f16-sums");
      info_.details["probed"] = "it adds f16 products in f16";
    }
  }

  BackendInfo info() const override { return info_; }

  void lend_codecs(Codecs& codecs) const override {
    for (const Library::KnownType& known : ggml_.types()) {
      // Types that exist only as rounded activations are no weights, even if they can be decoded.
      const bool for_weights = known.type.quantized() && known.traits->to_float != nullptr &&
                               known.type.block_size % group_size == 0 &&
                               !matches_any({"q8_1", "q8_K"}, known.type.name);
      if (for_weights) codecs.add(known.type, borrow_codec(ggml_, known));
    }
  }

  std::string unsupported(const Case& subject) override {
    try {
      if (!wants_special_weights(subject))
        return device_supports(graph_of(subject), nullptr) ? ""
                                                           : "ggml_backend_dev_supports_op says no";
      return special_buffers_for(subject) != nullptr
                 ? ""
                 : "its repacking or split buffers do not take these weights";
    } catch (const Inexpressible& refusal) {
      return refusal.what();
    }
  }

  Placement placement(const Case& subject) override {
    Placement result{static_cast<int64_t>(ggml_.backend_buft_get_alignment(target_.buffers)), {}};
    const Graph graph = graph_of(subject);
    const auto context = scratch_context(graph);
    for (Tensor* tensor : build_tensors(ggml_, context.get(), graph).storages) {
      result.claimed.push_back(
          static_cast<int64_t>(ggml_.backend_buft_get_alloc_size(target_.buffers, tensor)));
    }
    return result;
  }

  std::unique_ptr<Prepared> prepare(const Case& subject, const Arena& arena) override {
    Target target = target_;
    // Older CUDA backends replay their last graph if only an op's parameters differ. Which case
    // came before depends on the threads, so no case may have the addresses of a recent one.
    target.shift = prepared_++ % 64 *
                   std::max<int64_t>(256, ggml_.backend_buft_get_alignment(target_.buffers));
    if (target.usage == usage_any && std::ranges::any_of(arena.graph.storages, &Storage::constant))
      target.usage = usage_weights;
    if (wants_special_weights(subject)) target.weight_buffers = special_buffers_for(subject);
    return prepare_graph(target, arena);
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
  Device* find_device(const std::string& name) const {
    std::vector<std::string> names;
    for (Device* device : ggml_.devices()) {
      if (names.emplace_back(ggml_.backend_dev_name(device)) == name) return device;
    }
    throw Unavailable(unknown_name("ggml device", name, names).what());
  }

  template <typename Function>
  Function* extension(const char* name) const {
    return reinterpret_cast<Function*>(ggml_.backend_reg_get_proc_address(registry_, name));
  }

  int index_in_registry() const {
    int index = 0;
    while (ggml_.backend_reg_dev_get(registry_, index) != device_) ++index;
    return index;
  }

  std::vector<std::string> features() const {
    std::vector<std::string> names;
    if (auto* list = extension<Feature*(Registry*)>("ggml_backend_get_features")) {
      for (const Feature* feature = list(registry_); feature->name != nullptr; ++feature)
        names.emplace_back(feature->name);
    }
    names.push_back("ggml=" + std::string(ggml_.version != nullptr ? ggml_.version() : "unknown"));
    if (options_.weights == WeightHome::compute) names.emplace_back("weights=compute");
    const std::string log = Library::log();
    if (log.find("GGML_SYCL_F16: yes") != std::string::npos) names.emplace_back("SYCL_F16");
    constexpr std::string_view label = "compute capability ";
    const size_t found = log.find(label, log.find(fmt::format("Device {}: ", index_in_registry())));
    if (found != std::string::npos) {
      const size_t start = found + label.size();
      names.push_back("cc=" + log.substr(start, log.find(',', start) - start));
    }
    return names;
  }

  void set_threads() {
    target_.set_threads = extension<void(Queue*, int)>("ggml_backend_set_n_threads");
    if (target_.set_threads == nullptr) return;
    // Two threads divide the work. Without OpenMP idle ones spin, and starve the other workers.
    const int fallback = std::ranges::count(info_.traits.features, "OPENMP") > 0 ? 2 : 1;
    info_.parallel_units = target_.threads = options_.threads > 0 ? options_.threads : fallback;
    // In a batch of small samples, threads would spend longer at their barriers than at work.
    target_.batch_threads = std::max(options_.threads, 1);
  }

  void find_repacking_buffers() {
    if (auto* list = extension<BufferType**(Device*)>("ggml_backend_dev_get_extra_bufts")) {
      for (BufferType** type = list(device_); type != nullptr && *type != nullptr; ++type) {
        special_buffers_.push_back(*type);
        info_.traits.features.push_back(fmt::format("buffer={}", ggml_.backend_buft_name(*type)));
      }
    }
    if (special_buffers_.empty()) throw Unavailable("this device has no repacking buffers");
  }

  void find_split_buffers() {
    auto* split = extension<BufferType*(int, const float*)>("ggml_backend_split_buffer_type");
    if (split == nullptr)
      throw Unavailable("this device, in this version of ggml, has no split buffers");
    const size_t devices = ggml_.backend_reg_dev_count(registry_);
    if (options_.shares.size() > devices) {
      throw Unavailable(fmt::format("split has {} shares, and ggml has {} such devices",
                                    options_.shares.size(), devices));
    }
    // ggml reads a share for as many devices as it could have.
    std::vector<float> shares(options_.shares.begin(), options_.shares.end());
    shares.resize(256);
    special_buffers_.push_back(split(index_in_registry(), shares.data()));
  }

  bool wants_special_weights(const Case& subject) const {
    return !special_buffers_.empty() && subject.op().family == Family::product;
  }

  /// These buffers take only whole matrices, and crash on a type that they do not know.
  BufferType* special_buffers_for(const Case& subject) const {
    const Graph graph = graph_of(subject);
    const Layout& weights = graph.inputs[0].value().layout;
    const bool one_matrix = subject.get<MulMat>() != nullptr && weights.rows() == weights.shape[1];
    const bool repacked_experts =
        subject.get<MulMatId>() != nullptr && options_.weights == WeightHome::repack;
    if (weights != graph.storages[0].layout || !(one_matrix || repacked_experts)) return nullptr;
    const auto found = std::ranges::find_if(
        special_buffers_, [&](BufferType* type) { return device_supports(graph, type); });
    return found == special_buffers_.end() ? nullptr : *found;
  }

  Library::ContextPointer scratch_context(const Graph& graph) const {
    return ggml_.new_context(context_bytes(ggml_, graph));
  }

  bool device_supports(const Graph& graph, BufferType* weight_buffers) const {
    const auto context = scratch_context(graph);
    const SampleTensors tensors = build_tensors(ggml_, context.get(), graph);
    Library::BufferPointer empty(nullptr, nullptr);
    if (weight_buffers != nullptr) {
      empty = ggml_.new_buffer(weight_buffers, 0, usage_weights);
      tensors.storages[0]->buffer = empty.get();
    }
    const auto supported = [&](Tensor* node) {
      return ggml_.backend_dev_supports_op(device_, node);
    };
    return std::ranges::all_of(tensors.nodes, supported) &&
           std::ranges::all_of(tensors.backward, supported);
  }

  Options options_;
  Library ggml_;
  Device* device_;
  Registry* registry_;
  std::unique_ptr<Queue, void (*)(Queue*)> stream_;
  Target target_;
  BackendInfo info_;
  std::vector<BufferType*> special_buffers_;
  std::vector<Library::BufferPointer> spare_buffers_;
  RecentContexts recent_contexts_;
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
  for (ggml::Device* device : library.devices())
    names.push_back(std::string("ggml:") + library.backend_dev_name(device));
  return names;
}

}  // namespace test_ops
