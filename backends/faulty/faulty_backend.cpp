#include "backends/faulty/faulty_backend.hpp"

#include "backends/cpu/cpu_backend.hpp"
#include "backends/cuda/cuda_backend.hpp"
#include "backends/faulty/fault.hpp"
#include "backends/faulty/unpoisoned.hpp"
#include "ops/near_miss.hpp"

namespace test_ops {
namespace {

class FaultyBackend final : public CpuBackend {
 public:
  FaultyBackend(const Fault& fault, bool poisoned) : fault_(fault), poisoned_(poisoned) {}

  BackendInfo info() const override {
    return {.traits = {"faulty:" + fault_.name, "cpu", {}},
            .description = fault_.description,
            .details = {}};
  }

  std::unique_ptr<Prepared> prepare(const Case& subject, const Arena& arena) override {
    std::unique_ptr<Prepared> prepared = CpuBackend::prepare(subject, arena);
    return poisoned_ ? std::move(prepared) : without_poison(std::move(prepared), arena);
  }

  void execute(const KernelCall& call) override {
    if (fault_.strikes(call)) {
      fault_.run(call);
    } else {
      CpuBackend::execute(call);
    }
  }

 private:
  const Fault& fault_;
  bool poisoned_;
};

}  // namespace

bool strikes_case(const Fault& fault, const Case& subject) {
  // Triggers look at shapes and at which tensors there are, never through a pointer.
  const Signature signature = signature_of(subject);
  std::vector<std::byte> places(signature.storages.size());
  std::vector<std::byte*> addresses;
  for (std::byte& place : places) addresses.push_back(&place);
  return fault.strikes(kernel_call(subject, bind_operands(signature, addresses)));
}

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
  const size_t index = index_of_name("fault", spec.device, names);
  if (index < cuda_faults) {
    spec.allow_options({});
    CudaOptions options;
    options.fault = static_cast<CudaFault>(index + 1);
    return open_cuda(options, settings);
  }
  spec.allow_options({"poison"});
  return std::make_unique<FaultyBackend>(planted_faults()[index - cuda_faults],
                                         spec.integer("poison", 0, 1, 1) == 1);
}

}  // namespace test_ops
