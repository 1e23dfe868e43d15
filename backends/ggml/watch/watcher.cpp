#include "backends/ggml/watch/watcher.hpp"

#include <mutex>
#include <utility>

#include "backends/ggml/watch/checks/device_sums.hpp"
#include "backends/ggml/watch/hooks/backend_table.hpp"
#include "backends/ggml/watch/watched_split.hpp"
#include "backends/ggml/watch/windows/set_weights.hpp"

namespace test_ops::watch {
namespace {

/// Gives a variable a value for as long as it lives.
template <typename Value>
class Scoped {
 public:
  Scoped(Value& variable, Value value)
      : variable_(variable), earlier_(std::exchange(variable, value)) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = earlier_; }

 private:
  Value& variable_;
  Value earlier_;
};

/// A graph that this thread is running. It begins with its first split, since only then has the
/// scheduler given each tensor its memory.
struct RunningGraph {
  ggml::ComputeGraph* graph;
  BuiltGraph built{};
  std::optional<GraphRun> run{};
  std::optional<Copies> copies{};

  void begin(Process& process) {
    if (!run) copies.emplace(run.emplace(process, nodes_of(graph), built));
  }
};

thread_local RunningGraph* running_graph = nullptr;
thread_local DeviceSums* device_sums = nullptr;
thread_local bool is_inside = false;

/// Graphs and uploads are watched one at a time.
std::recursive_mutex& watch_mutex() {
  static auto* const mutex = new std::recursive_mutex;
  return *mutex;
}

/// Null if nothing can be watched. The mutex must be held.
Process* this_process() {
  static Process* process = nullptr;
  if (process == nullptr || process->id != getpid()) {
    delete std::exchange(process, new Process);
    note_remote_family(process->connection.orders().remote_family);
  }
  return process->connection.is_open() && program_ggml().problem.empty() ? process : nullptr;
}

std::unordered_map<ggml::Scheduler*, BuiltGraph>& built_graphs() {
  static auto* const graphs = new std::unordered_map<ggml::Scheduler*, BuiltGraph>;
  return *graphs;
}

/// A program with a static libggml, such as ollama, shows us only what reaches the CPU's library.
void report_hidden_devices(Process& process) {
  if (original_function("ggml_backend_dev_count") != nullptr) return;
  for (const std::string& path : loaded_libraries()) {
    const std::string name = path.substr(path.rfind('/') + 1);
    if (!name.starts_with("libggml-") || name.starts_with("libggml-base") ||
        name.starts_with("libggml-cpu"))
      continue;
    process.connection.report(
        {.kind = Check::Kind::seen,
         .result = Check::Result::not_judged,
         .reason = "the program's scheduler is linked statically, and may run nodes on " + name +
                   " unseen; build it with -DBUILD_SHARED_LIBS=ON"});
  }
}

/// Its members run graphs of their own, which are watched.
int run_tensor_parallel(ggml::Queue* backend, RunningGraph& running, const Split& split) {
  static auto* const count = original_as<size_t(ggml::Queue*)>("ggml_backend_meta_n_backends");
  static auto* const member =
      original_as<ggml::Queue*(ggml::Queue*, size_t)>("ggml_backend_meta_simple_backend");
  if (count == nullptr || member == nullptr) return split.start();
  for (size_t i = 0; i < count(backend); ++i) hook_backend(member(backend, i));
  if (running.run->is_checked()) {
    split.wait();
    for (const Group& group : groups_of(split.nodes(), {})) running.copies->before(group, split);
  }
  running.run->note_seen(split.nodes());
  DeviceSums sums(*running.run, count(backend));
  const Scoped summing(device_sums, &sums);
  return split.start();
}

int run_split(ggml::Queue* backend, RunningGraph& running, const Split& split) {
  const Scoped inside(is_inside, true);
  running.run->note_seen(split.nodes());
  if (device_sums != nullptr) device_sums->before(backend, split);
  const int status = run_watched(*running.run, *running.copies, split);
  if (device_sums != nullptr && status == ggml::status_success) device_sums->after(backend, split);
  return status;
}

int run_whole_graph(RunningGraph& running, const std::function<int()>& compute) {
  const Scoped scoped(running_graph, &running);
  const int status = compute();
  const std::lock_guard lock(watch_mutex());
  Process* process = this_process();
  if (process == nullptr || status != ggml::status_success) return status;
  if (!running.run) running.run.emplace(*process, nodes_of(running.graph), running.built);
  running.run->end();
  return status;
}

}  // namespace

int watch_graph(ggml::Queue* backend, ggml::ComputeGraph* graph, const Compute& compute) {
  if (is_inside) return compute(graph);
  const std::lock_guard lock(watch_mutex());
  Process* process = this_process();
  if (process == nullptr) return compute(graph);
  if (running_graph == nullptr) {
    if (backend == nullptr && process->graphs == 0) report_hidden_devices(*process);
    RunningGraph alone{graph};
    return run_whole_graph(alone, [&] { return watch_graph(backend, graph, compute); });
  }
  const bool is_parallel =
      backend != nullptr && is_tensor_parallel(program_ggml().backend_get_device(backend));
  // Its graph comes here through a symbol, and again through its table.
  if (is_parallel && device_sums != nullptr) return compute(graph);
  RunningGraph& running = *running_graph;
  running.begin(*process);
  const Split split(backend, graph, compute);
  const int status = is_parallel ? run_tensor_parallel(backend, running, split)
                                 : run_split(backend, running, split);
  if (status == ggml::status_success) running.copies->after(split);
  return status;
}

void note_built(ggml::Scheduler* scheduler, ggml::ComputeGraph* graph) {
  // A scheduler that computes a graph first splits it, which is no news.
  if (running_graph != nullptr || !program_ggml().problem.empty()) return;
  const std::lock_guard lock(watch_mutex());
  built_graphs()[scheduler] = as_built(nodes_of(graph));
}

void forget_built(ggml::Scheduler* scheduler) {
  if (running_graph != nullptr) return;
  const std::lock_guard lock(watch_mutex());
  built_graphs().erase(scheduler);
}

int watch_scheduled(ggml::Scheduler* scheduler, ggml::ComputeGraph* graph,
                    const std::function<int()>& compute) {
  if (is_inside || running_graph != nullptr || !program_ggml().problem.empty()) return compute();
  RunningGraph running{graph};
  {
    const std::lock_guard lock(watch_mutex());
    if (!built_graphs().contains(scheduler)) note_built(scheduler, graph);
    running.built = built_graphs()[scheduler];
  }
  return run_whole_graph(running, compute);
}

void watch_upload(ggml::Queue* backend, const Tensor* tensor, std::span<const std::byte> bytes,
                  size_t offset) {
  if (is_inside || bytes.empty() || !program_ggml().problem.empty() || is_on_host(tensor)) return;
  const std::lock_guard lock(watch_mutex());
  Process* process = this_process();
  if (process == nullptr) return;
  remember_weights(tensor, bytes, offset);
  // The scheduler's own copies are judged as they are read.
  if (running_graph != nullptr && is_scratch(tensor)) return;
  if (!can_be_rewritten(tensor)) return;
  if (backend != nullptr) program_ggml().backend_synchronize(backend);
  process->connection.report(check_upload(tensor, bytes, offset));
}

void note_threads(int count) {
  cpu_threads = count;
}

}  // namespace test_ops::watch
