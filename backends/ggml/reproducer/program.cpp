#include "backends/ggml/reproducer/program.hpp"

#include <fmt/format.h>

#include "backends/ggml/graph.hpp"
#include "backends/ggml/reproducer/c_helpers.hpp"
#include "backends/ggml/reproducer/c_text.hpp"
#include "backends/ggml/reproducer/main_text.hpp"
#include "backends/ggml/running/prepared.hpp"
#include "ops/memory/staging.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml {
namespace {

class MainFunction : MainText {
 public:
  MainFunction(const Target& target, const Arena& arena, const Reproduction& shown)
      : MainText(arena, shown), target_(target), ggml_(*target.library) {}

  std::string text(const std::string& device, const std::string& module_folder) {
    load_backends(module_folder);
    open_device(device);
    catch_deaths();
    make_memory();
    if (arena_.graph.earlier) {
      line("{{ // An earlier graph, in the same memory.");
      ++depth_;
      run_graph(*arena_.graph.earlier, shown_.earlier_fillings, rounds_to_be_remembered, false);
      line("ggml_reset(ctx);");
      --depth_;
      line("}}");
    }
    run_graph(arena_.graph, shown_.fillings, shown_.rounds, true);
    return finish();
  }

  bool has_extra_buffers() const { return has_extra_buffers_; }

 private:
  void open_device(const std::string& device) {
    line("ggml_backend_dev_t device = ggml_backend_dev_by_name({});", c_string(device));
    line("ggml_backend_t backend = device ? ggml_backend_dev_init(device, NULL) : NULL;");
    line("if (!backend) return puts({}), 2;", c_string("this ggml has no device " + device));
    if (shown_.threads > 0) {
      line(
          "((ggml_backend_set_n_threads_t) ggml_backend_reg_get_proc_address("
          "ggml_backend_dev_backend_reg(device), \"ggml_backend_set_n_threads\"))(backend, {});",
          shown_.threads);
    }
  }

  void make_memory() {
    const size_t twins = arena_.graph.staging ? arena_.graph.storages.size() : 0;
    const size_t tensors = most_tensors(arena_.graph) + 1 + AllThreadsNode::tensors + twins;
    line("const size_t capacity = {};", tensors);
    line(
        "struct ggml_context * ctx = ggml_init((struct ggml_init_params){{capacity * "
        "ggml_tensor_overhead() + 2 * ggml_graph_overhead_custom(capacity, true), NULL, true}});");
    line("ggml_gallocr_t allocator = ggml_gallocr_new(ggml_backend_dev_buffer_type(device));");
    line("ggml_backend_buffer_t buffer = ggml_backend_alloc_buffer(backend, {});",
         arena_.slot_bytes);
    if (target_.usage != usage_any) {
      line("ggml_backend_buffer_set_usage(buffer, GGML_BACKEND_BUFFER_USAGE_{});",
           target_.usage == usage_weights ? "WEIGHTS" : "COMPUTE");
    }
    line("char * base = ggml_backend_buffer_get_base(buffer);");
  }

  void run_graph(const Graph& judged, const std::vector<Filling>& fillings, int rounds,
                 bool is_judged) {
    const Graph& graph = judged.on_device();
    const auto context = ggml_.new_context(context_bytes(ggml_, graph));
    Transcript transcript;
    const SampleTensors tensors = build_tensors(ggml_, context.get(), graph, &transcript);
    body_ += "\n";
    for (const std::string& statement : transcript.statements()) line("{}", statement);
    line("struct ggml_cgraph * graph = ggml_new_graph_custom(ctx, capacity, false);");
    for (const Tensor* root : tensors.roots)
      line("ggml_build_forward_expand(graph, {});", transcript.name_of(root));
    if (target_.all_threads != nullptr && shown_.threads > 1) {
      line("// As in a model's graph, another op asks for all the threads.");
      line("ggml_build_forward_expand(graph, {});", AllThreadsNode::c_expression);
    }
    place_tensors(graph, tensors, transcript);

    body_ += "\n";
    if (rounds > 1) line("for (int round = 0; round < {}; round++) {{", rounds);
    depth_ += rounds > 1 ? 1 : 0;
    for (size_t storage = 0; storage < graph.storages.size(); ++storage) {
      const std::string name = transcript.name_of(tensors.storages[storage]);
      if (judged.is_staged(storage)) {
        fill_staged(name, judged, storage, fillings);
      } else if (storage < fillings.size()) {
        fill(name, graph.storages[storage].layout.type, fillings[storage]);
      }
    }
    if (is_judged && shown_.intact) {
      line("ggml_backend_tensor_set(memory, &(int32_t){{{}}}, {}, 4);", shown_.intact->word,
           shown_.intact->offset / 4 * 4);
    }
    line(
        "if (ggml_backend_graph_compute(backend, graph) != GGML_STATUS_SUCCESS) return "
        "puts(\"ggml_backend_graph_compute failed\"), 1;");
    if (is_judged) check_outputs(graph, tensors.outputs, transcript);
    depth_ -= rounds > 1 ? 1 : 0;
    if (rounds > 1) line("}}");
  }

  void place_tensors(const Graph& graph, const SampleTensors& tensors, const Transcript& names) {
    body_ += "\n";
    line("// The tensors lie in one buffer, which starts as NaNs, with gaps between them.");
    line("struct ggml_tensor * memory = ggml_new_tensor_1d(ctx, GGML_TYPE_I32, {});",
         arena_.slot_bytes / 4);
    line("ggml_backend_tensor_alloc(buffer, memory, base);");
    line("FILL(memory, int32_t, {:#x});", poison);
    if (shown_.intact) {
      line("struct ggml_tensor * bytes = ggml_new_tensor_1d(ctx, GGML_TYPE_I8, {});",
           arena_.slot_bytes);
      line("ggml_backend_tensor_alloc(buffer, bytes, base);");
    }
    const WeightBuffers special = target_.weight_buffers(graph);
    for (size_t storage = 0; storage < special.size(); ++storage) {
      const Tensor* tensor = tensors.storages[storage];
      const std::string name = names.name_of(tensor);
      const bool padded = tensor->ne[1] > graph.storages[storage].layout.shape[1];
      require(!padded || tensor->ne[3] == 1,
              "this ggml pads masks, and a reproducer can fill only one batch of those");
      if (arena_.graph.is_staged(storage)) place_twin(name, storage);
      if (padded || is_left_to_allocator(graph, storage) || arena_.graph.is_staged(storage)) {
        if (graph.holds_input(storage)) line("ggml_set_input({});", name);
      } else if (special[storage] != nullptr) {
        has_extra_buffers_ = true;
        line("place_in_extra_buffer(device, {}, {});",
             c_string(ggml_.backend_buft_name(special[storage])), name);
      } else {
        line("ggml_backend_tensor_alloc(buffer, {}, base + {});", name, arena_.offsets[storage]);
      }
    }
    line("for (int i = 0; i < ggml_graph_n_nodes(graph); i++)");
    line(
        "    if (!ggml_backend_dev_supports_op(device, ggml_graph_node(graph, i))) return "
        "puts(\"the device declines this graph\"), 0;");
    line("if (!ggml_gallocr_alloc_graph(allocator, graph)) return puts(\"too little memory\"), 2;");
  }

  /// A small tensor that has the values of a staged one.
  void place_twin(const std::string& name, size_t storage) {
    if (!arena_.graph.holds_input(storage)) return;
    line("struct ggml_tensor * {0}_values = ggml_new_tensor_1d(ctx, {0}->type, {1});", name,
         arena_.graph.storages[storage].layout.elements());
    line("ggml_backend_tensor_alloc(buffer, {}_values, base + {});", name, arena_.offsets[storage]);
    line("ggml_set_output({});", name);
  }

  void fill_staged(const std::string& name, const Graph& judged, size_t storage,
                   const std::vector<Filling>& fillings) {
    const std::vector<Staging::Piece> pieces = judged.staging->pieces_of(storage);
    if (storage >= judged.storages.size()) return line("FILL({}, int32_t, {:#x});", name, poison);
    if (!judged.holds_input(storage)) return;
    fill(name + "_values", judged.storages[storage].layout.type, fillings[storage]);
    const Staging::Piece& first = pieces[0];
    const bool is_sliced = pieces.size() > 1;
    line("spread({0}_values, {1}, {2}, {0}, {3}, {4}, {5});", name, first.host_offset,
         is_sliced ? pieces[1].host_offset - first.host_offset : 0,
         is_sliced ? pieces[1].device_offset : first.bytes, first.bytes,
         std::ssize(pieces) * first.copies);
  }

  const Target& target_;
  const Library& ggml_;
  bool has_extra_buffers_ = false;
};

}  // namespace

Reproducer write_program(const Target& target, const std::string& device,
                         const Installation& installation, const Arena& arena,
                         const Reproduction& shown) {
  MainFunction function(target, arena, shown);
  const std::string main_text = function.text(device, installation.module_folder);
  return {
      c_helpers(arena.graph, shown, {.extra_buffers = function.has_extra_buffers()}) + main_text,
      compiler_arguments(installation)};
}

}  // namespace test_ops::ggml
