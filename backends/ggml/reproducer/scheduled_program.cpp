#include "backends/ggml/reproducer/scheduled_program.hpp"

#include <fmt/format.h>

#include "backends/ggml/reproducer/c_helpers.hpp"
#include "backends/ggml/reproducer/c_text.hpp"
#include "backends/ggml/reproducer/main_text.hpp"
#include "backends/ggml/running/prepared.hpp"
#include "backends/ggml/scheduling/scheduled_tensors.hpp"
#include "backends/ggml/tensor_table.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml {
namespace {

class ScheduledMain : MainText {
 public:
  ScheduledMain(const DeviceGroup& group, const Arena& arena, const Reproduction& shown)
      : MainText(arena, shown),
        group_(group),
        ggml_(group.library()),
        capacity_(most_scheduled_tensors(arena.graph)) {}

  std::string text(const std::string& module_folder) {
    load_backends(module_folder);
    open_devices();
    catch_deaths();
    line("const size_t capacity = {};", capacity_);
    line(
        "const struct ggml_init_params room = {{capacity * ggml_tensor_overhead() + "
        "ggml_graph_overhead_custom(capacity, false), NULL, true}};");
    line("struct ggml_context * ctx;");
    line("ggml_backend_sched_t scheduler;");
    const std::vector<Schedule> schedules = schedules_of(arena_.graph, group_);
    for (size_t index = 0; index < schedules.size(); ++index) {
      if (shown_.schedule.value_or(index) == index) run_schedule(schedules[index], index);
    }
    return finish();
  }

 private:
  void open_devices() {
    const auto& members = group_.members();
    const size_t first = group_.named()[0];
    line("ggml_backend_dev_t devices[{}];", members.size());
    for (size_t i = first; i < members.size(); ++i) {
      require(!members[i].name.starts_with("RPC"),
              "a reproducer cannot join a remote device to others");
      line("if (!(devices[{}] = ggml_backend_dev_by_name({}))) return puts({}), 2;", i,
           c_string(members[i].name), c_string("this ggml has no device " + members[i].name));
    }
    if (group_.splits_tensors()) {
      line("setenv({}, \"0\", 0);", c_string(bf16_sums_variable));
      line("devices[0] = ggml_backend_meta_device(devices + 1, {}, split_of, NULL);",
           group_.named().size());
    }
    line("ggml_backend_t backends[{}];", members.size());
    line("for (int i = 0; i < {}; i++) backends[i] = ggml_backend_dev_init(devices[i], NULL);",
         members.size());
    line("ggml_backend_buffer_type_t types[{}];", members.size());
    line("for (int i = 0; i < {}; i++) types[i] = ggml_backend_dev_buffer_type(devices[i]);",
         members.size());
    line(
        "if (ggml_backend_dev_host_buffer_type(devices[0])) types[{}] = "
        "ggml_backend_dev_host_buffer_type(devices[0]);",
        group_.host());
  }

  void run_schedule(const Schedule& schedule, size_t index) {
    body_ += "\n";
    line("puts({});", c_string("the graph runs " + schedule.name));
    line("scheduler = ggml_backend_sched_new(backends, types, {}, 2 * capacity, {}, true);",
         group_.members().size(), schedule.pipelined);
    scheduler_is_fresh_ = true;
    if (const auto& earlier = arena_.graph.earlier) {
      if (const auto own = schedules_of(*earlier, group_); !own.empty())
        run_graph(*earlier, own[index % own.size()], shown_.earlier_fillings,
                  rounds_to_be_remembered);
    }
    run_graph(arena_.graph, schedule, shown_.fillings, shown_.rounds);
  }

  void run_graph(const Graph& graph, const Schedule& schedule, const std::vector<Filling>& fillings,
                 int rounds) {
    line("{{");
    ++depth_;
    const auto context = ggml_.new_context(capacity_ * ggml_.tensor_overhead());
    transcript_ = {};
    statements_written_ = 0;
    std::vector<Tensor*> residents(graph.storages.size());
    for (const Residents& together : residents_of(graph, schedule))
      place_residents(graph, schedule, together, context.get(), residents);
    const ScheduledTensors tensors =
        build_scheduled(ggml_, context.get(), graph, schedule, residents, &transcript_);
    write_new_context();
    allocate(tensors);
    if (std::exchange(scheduler_is_fresh_, false)) poison_buffers();

    line("for (int round = 0; round < {}; round++) {{", rounds);
    ++depth_;
    for (size_t storage = 0; storage < fillings.size(); ++storage)
      fill(transcript_.name_of(tensors.sample.storages[storage]),
           graph.storages[storage].layout.type, fillings[storage]);
    line(
        "if (ggml_backend_sched_graph_compute(scheduler, graph) != GGML_STATUS_SUCCESS) return "
        "puts(\"ggml_backend_sched_graph_compute failed\"), 1;");
    if (&graph == &arena_.graph) check_outputs(graph, tensors.sample.outputs, transcript_);
    for (int block = 0; block < 2; ++block) {
      --depth_;
      line("}}");
    }
  }

  void write_new_context() {
    line("ctx = ggml_init(room);");
    const std::vector<std::string> statements = transcript_.statements();
    while (statements_written_ < statements.size()) line("{}", statements[statements_written_++]);
  }

  void place_residents(const Graph& graph, const Schedule& schedule, const Residents& together,
                       Context* context, std::vector<Tensor*>& residents) {
    const auto& [device, are_weights, storages] = together;
    for (const size_t storage : storages)
      residents[storage] = TensorTable(ggml_, context, graph, &transcript_).storage_tensor(storage);
    write_new_context();
    for (const size_t storage : storages) {
      if (const Slices* slices = schedule.slices_of(storage))
        line("SPLIT({}, {}, {});", transcript_.name_of(residents[storage]), slices->axis,
             fmt::join(slices->sizes, ", "));
    }
    line(
        "ggml_backend_buffer_set_usage(ggml_backend_alloc_ctx_tensors(ctx, backends[{}]), "
        "GGML_BACKEND_BUFFER_USAGE_{});",
        device, are_weights ? "WEIGHTS" : "ANY");
  }

  void allocate(const ScheduledTensors& tensors) {
    line("struct ggml_cgraph * graph = ggml_new_graph_custom(ctx, capacity, false);");
    for (const Tensor* root : tensors.sample.roots)
      line("ggml_build_forward_expand(graph, {});", transcript_.name_of(root));
    line("ggml_backend_sched_reset(scheduler);");
    for (const auto& [tensor, device] : tensors.pinned)
      line("ggml_backend_sched_set_tensor_backend(scheduler, {}, backends[{}]);",
           transcript_.name_of(tensor), device);
    line(
        "if (!ggml_backend_sched_alloc_graph(scheduler, graph)) return puts(\"too little "
        "memory\"), 2;");
  }

  void poison_buffers() {
    line("for (int i = 0; i < ggml_graph_n_nodes(graph); i++) {{");
    line("    ggml_backend_buffer_t buffer = ggml_graph_node(graph, i)->buffer;");
    line(
        "    if (buffer && ggml_backend_buffer_get_usage(buffer) == "
        "GGML_BACKEND_BUFFER_USAGE_COMPUTE) ggml_backend_buffer_clear(buffer, 0xff);");
    line("}}");
  }

  const DeviceGroup& group_;
  const Library& ggml_;
  size_t capacity_;
  Transcript transcript_;
  size_t statements_written_ = 0;
  bool scheduler_is_fresh_ = true;
};

}  // namespace

Reproducer write_scheduled_program(const DeviceGroup& group, const Installation& installation,
                                   const Arena& arena, const Reproduction& shown) {
  return {c_helpers(arena.graph, shown, {.split_tensors = group.splits_tensors()}) +
              ScheduledMain(group, arena, shown).text(installation.module_folder),
          compiler_arguments(installation)};
}

}  // namespace test_ops::ggml
