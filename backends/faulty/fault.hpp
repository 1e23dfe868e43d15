#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backends/cpu/kernels.hpp"
#include "backends/faulty/case_shapes.hpp"

namespace test_ops {

/// Kinds of failure, as the `kind` of a result names them.
using Symptoms = std::vector<std::string>;

/// A wrong kernel. It sees what any kernel sees, and nothing of the judge.
struct Fault {
  std::string name;
  std::string kind;
  std::string description;
  /// No other failure counts as catching it.
  Symptoms symptoms;
  /// The cases that take the wrong code; all others run the correct kernel.
  std::function<bool(const CaseShapes&)> strikes;
  std::function<void(const Case&, const Operands&)> run;
  /// Whether it lies in a kernel of `cpu`, and not in the host evaluation of a graph.
  bool in_kernel = true;
};

/// Collects the faults of one of our kernels.
template <typename Call>
class FaultList {
 public:
  explicit FaultList(std::vector<Fault>& faults) : faults_(faults) {}

  void add(std::string name, std::string kind, std::string description, Symptoms symptoms,
           bool (*strikes)(const Call&), std::function<void(Call)> run) {
    faults_.push_back(
        {std::move(name), std::move(kind), std::move(description), std::move(symptoms),
         [strikes](const CaseShapes& shapes) {
           const Call* call = shapes.kernel ? std::get_if<Call>(&*shapes.kernel) : nullptr;
           return call != nullptr && strikes(*call);
         },
         [run](const Case& subject, const Operands& operands) {
           run(std::get<Call>(kernel_call(subject, operands)));
         }});
  }

  /// A fault that gives finite, wrong numbers.
  void add(std::string name, std::string kind, std::string description,
           bool (*strikes)(const Call&), std::function<void(Call)> run) {
    add(std::move(name), std::move(kind), std::move(description), {"mismatch"}, strikes,
        std::move(run));
  }

  static bool always(const Call& /*call*/) { return true; }

 private:
  std::vector<Fault>& faults_;
};

void add_mul_mat_index_faults(std::vector<Fault>& faults);
void add_mul_mat_arithmetic_faults(std::vector<Fault>& faults);
void add_mul_mat_memory_faults(std::vector<Fault>& faults);
void add_soft_max_faults(std::vector<Fault>& faults);
void add_soft_max_pass_faults(std::vector<Fault>& faults);
void add_count_equal_faults(std::vector<Fault>& faults);
void add_rms_norm_faults(std::vector<Fault>& faults);
void add_argmax_faults(std::vector<Fault>& faults);
void add_mul_mat_vec_fusion_faults(std::vector<Fault>& faults);
void add_mul_mat_id_faults(std::vector<Fault>& faults);
void add_rope_faults(std::vector<Fault>& faults);
void add_flash_attn_ext_faults(std::vector<Fault>& faults);
void add_elementwise_faults(std::vector<Fault>& faults);
void add_norm_faults(std::vector<Fault>& faults);
void add_movement_faults(std::vector<Fault>& faults);
void add_window_faults(std::vector<Fault>& faults);
void add_scan_faults(std::vector<Fault>& faults);
void add_ranking_faults(std::vector<Fault>& faults);
void add_training_faults(std::vector<Fault>& faults);
void add_section_faults(std::vector<Fault>& faults);
void add_rearranging_faults(std::vector<Fault>& faults);
void add_graph_faults(std::vector<Fault>& faults);
void add_scheduling_faults(std::vector<Fault>& faults);
void add_memory_faults(std::vector<Fault>& faults);
void add_process_faults(std::vector<Fault>& faults);

/// Those that run on the host.
const std::vector<Fault>& planted_faults();

}  // namespace test_ops
