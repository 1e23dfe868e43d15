#include "backends/faulty/faulty_backend.hpp"

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cuda/cuda_backend.hpp"
#include "backends/faulty/node_faults.hpp"
#include "backends/faulty/unpoisoned.hpp"
#include "backends/host_memory.hpp"
#include "ops/near_miss.hpp"

namespace test_ops {
namespace {

class FaultyPrepared final : public HostPrepared {
 public:
  FaultyPrepared(const Fault* fault, Case subject, const Arena& arena)
      : HostPrepared(arena), fault_(fault), subject_(std::move(subject)), arena_(arena) {}

  void run(int64_t slots, int64_t repeats) override {
    for (int64_t i = 0; i < slots * repeats; ++i) {
      const Operands operands = arena_.operands(base(), i % slots);
      if (fault_ != nullptr) {
        fault_->run(subject_, operands);
      } else if (has_kernel(subject_)) {
        run_on_host(kernel_call(subject_, operands));
      } else {
        compute_graph(arena_.graph, operands);
      }
    }
  }

 private:
  /// Null if none strikes this case.
  const Fault* fault_;
  Case subject_;
  const Arena& arena_;
};

/// `cpu`, and the formulas in f32 for the ops that it lacks, with at most one fault.
class FaultyBackend final : public CpuBackend {
 public:
  FaultyBackend(const Fault* fault, bool poisoned) : fault_(fault), poisoned_(poisoned) {}

  BackendInfo info() const override {
    BackendInfo info{{"faulty:none", "cpu", {}}, "every op on the host, with no fault", {}};
    // The host's form of a staged graph gives the same outputs, and a fault can see the other.
    info.arranges_memory = true;
    if (fault_ == nullptr) return info;
    info.traits.name = "faulty:" + fault_->name;
    info.description = fault_->description;
    for (const auto& op : all_recipes()) {
      // Only some forms of ROPE have a kernel.
      if (has_kernel(*op) == fault_->in_kernel || fault_->kind == "gradient" ||
          op->family == Family::rope)
        info.ops.emplace_back(op->name);
    }
    return info;
  }

  std::string unsupported(const Case& subject) override {
    return has_kernel(subject) ? missing_kernel(subject) : "";
  }

  std::unique_ptr<Prepared> prepare(const Case& subject, const Arena& arena) override {
    const bool struck = fault_ != nullptr && fault_->strikes(CaseShapes(subject));
    std::unique_ptr<Prepared> prepared =
        std::make_unique<FaultyPrepared>(struck ? fault_ : nullptr, subject, arena);
    return poisoned_ ? std::move(prepared) : without_poison(std::move(prepared), arena);
  }

 private:
  const Fault* fault_;
  bool poisoned_;
};

}  // namespace

const std::vector<Fault>& planted_faults() {
  static const auto faults = [] {
    std::vector<Fault> all;
    add_mul_mat_index_faults(all);
    add_mul_mat_arithmetic_faults(all);
    add_mul_mat_memory_faults(all);
    add_soft_max_faults(all);
    add_soft_max_pass_faults(all);
    add_count_equal_faults(all);
    add_rms_norm_faults(all);
    add_argmax_faults(all);
    add_mul_mat_vec_fusion_faults(all);
    add_mul_mat_id_faults(all);
    add_rope_faults(all);
    add_flash_attn_ext_faults(all);
    add_process_faults(all);
    add_elementwise_faults(all);
    add_norm_faults(all);
    add_movement_faults(all);
    add_window_faults(all);
    add_scan_faults(all);
    add_ranking_faults(all);
    add_training_faults(all);
    add_section_faults(all);
    add_rearranging_faults(all);
    add_graph_faults(all);
    add_memory_faults(all);
    add_scheduling_faults(all);
    return all;
  }();
  return faults;
}

std::unique_ptr<Backend> open_faulty(const BackendSpec& spec, const BackendSettings& settings) {
  // In the order of CudaFault.
  std::vector<std::string> names = {"cuda-illegal-access", "cuda-hang", "cuda-over-read",
                                    "cuda-race"};
  const size_t cuda_faults = names.size();
  for (const Fault& fault : planted_faults()) names.push_back(fault.name);
  names.emplace_back("none");
  const size_t index = index_of_name("fault", spec.device, names);
  if (index < cuda_faults) {
    spec.allow_options({});
    CudaOptions options;
    options.fault = static_cast<CudaFault>(index + 1);
    return open_cuda(options, settings);
  }
  spec.allow_options({"poison"});
  return std::make_unique<FaultyBackend>(
      spec.device == "none" ? nullptr : &planted_faults()[index - cuda_faults],
      spec.integer("poison", 0, 1, 1) == 1);
}

}  // namespace test_ops
