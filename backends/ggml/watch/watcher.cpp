#include "backends/ggml/watch/watcher.hpp"

#include <atomic>
#include <mutex>
#include <unordered_set>

#include "backends/ggml/watch/connection.hpp"
#include "backends/ggml/watch/describe.hpp"
#include "backends/ggml/watch/graph_slice.hpp"
#include "backends/ggml/watch/last_words.hpp"
#include "backends/ggml/watch/schedule.hpp"
#include "backends/ggml/watch/set_weights.hpp"

namespace test_ops::watch {
namespace {

using Choice = Schedule::Choice;

constexpr double work_for_new_signature = 1 << 22;
constexpr double work_for_sample = 1 << 16;
/// The newest ggml whose CPU backend is known to fuse only RMS_NORM and MUL.
constexpr std::array<int, 3> last_version_read = {1, 0, INT32_MAX};

/// A build that gives no version may be any fork.
bool may_fuse_more(const std::array<int, 3>& version) {
  return version > last_version_read || version == std::array{0, 0, 0};
}

thread_local bool inside_graph = false;
std::atomic<int> cpu_threads = 0;

/// A graph as the program sees it.
struct WholeGraph {
  Nodes nodes;
  /// 0 until its first part runs.
  int64_t number = 0;
  Positions positions{};
};

thread_local WholeGraph* scheduled_graph = nullptr;

Nodes nodes_of(ggml::ComputeGraph* graph) {
  return {program_ggml().graph_nodes(graph),
          static_cast<size_t>(program_ggml().graph_n_nodes(graph))};
}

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

/// What outlasts a graph.
struct Process {
  pid_t id = getpid();
  Connection connection;
  Schedule schedule{connection.orders()};
  int64_t graphs = 0;
  std::unordered_map<size_t, float> peaks;
  /// The signatures that were judged for holding a NaN or an infinity.
  std::unordered_set<uint64_t> non_finite;
};

class WatchedGraph {
 public:
  WatchedGraph(Process& process, ggml::Queue* backend, ggml::ComputeGraph* graph,
               const Compute& compute)
      : process_(process),
        ggml_(program_ggml()),
        backend_(backend),
        graph_(graph),
        nodes_(nodes_of(graph)),
        whole_(scheduled_graph != nullptr ? *scheduled_graph : unsplit_),
        compute_(compute),
        device_(backend == nullptr ? "CPU"
                                   : ggml_.backend_dev_name(ggml_.backend_get_device(backend))),
        on_host_(device_ == "CPU" || device_ == "BLAS"),
        groups_(groups_of(nodes_, !on_host_ || process.connection.orders().wide_groups ||
                                      may_fuse_more(ggml_.version))) {}

  int run() {
    const bool runs_whole =
        backend_ != nullptr && is_tensor_parallel(ggml_.backend_get_device(backend_));
    announce(runs_whole ? "watch cannot read the tensor-parallel device" : "");
    if (runs_whole) return compute_(graph_);
    forget_weights(nodes_);
    const int status = run_groups();
    Writer writer(MessageKind::peaks);
    writer.list(risen_);
    process_.connection.tell(writer);
    return status;
  }

 private:
  void announce(const std::string& problem) {
    GraphStart start{whole_.number == 0 ? 1 : 0, 0, problem};
    if (whole_.number == 0) whole_.number = ++process_.graphs;
    for (const Group& group : groups_) {
      start.nodes += std::ssize(group.nodes);
      if (problem.empty()) continue;
      for (const Tensor* node : group.nodes) start.ops.emplace_back(op_of(node));
    }
    Writer writer(MessageKind::graph);
    transfer_start(writer, start);
    process_.connection.tell(writer);
  }

  int run_groups() {
    std::vector<Choice> choices;
    for (const Group& group : groups_)
      choices.push_back(process_.schedule.choose(group.signature(), whole_.number));
    // A device would have to copy each result to the host.
    const bool scans_all = on_host_ || std::ranges::count(choices, Choice::new_signature) > 0;
    if (!scans_all && std::ranges::count(choices, Choice::none) == std::ssize(choices))
      return compute_(graph_);
    wait();
    note_positions(nodes_, true);
    note_positions(whole_.nodes, false);
    const LastWords last_words([this](int signal) {
      if (running_ != nullptr) submit(*running_, {}, signal, 0);
    });
    size_t done = 0;
    for (size_t i = 0; i < groups_.size(); ++i) {
      if (!scans_all && choices[i] == Choice::none) continue;
      int status = run_nodes(done, groups_[i].begin);
      if (status == ggml::status_success) status = step(groups_[i], choices[i]);
      if (status != ggml::status_success) return status;
      done = groups_[i].end;
    }
    return run_nodes(done, nodes_.size());
  }

  void wait() const {
    if (!on_host_) ggml_.backend_synchronize(backend_);
  }

  int run_nodes(size_t begin, size_t end) const {
    if (begin == end) return ggml::status_success;
    GraphSlice slice(graph_, begin, end);
    const int status = compute_(slice.graph());
    wait();
    return status;
  }

  /// Before the graph runs, since the positions' memory is used again.
  void note_positions(Nodes nodes, bool runs_now) {
    if (!whole_.positions.empty()) return;
    const auto rope = std::ranges::find_if(nodes, [](const Tensor* node) {
      return op_of(node) == "ROPE" && node->src[1]->op == 0 && node->ne[2] > 0;
    });
    if (rope == nodes.end()) return;
    // The scheduler's copies, which have a # in their names, are filled only when their part runs.
    const Tensor* given = (*rope)->src[1];
    if (!runs_now && std::string_view(ggml_.get_name(given)).find('#') != std::string_view::npos)
      return;
    if (!can_be_read_back(given)) return;
    std::vector<int64_t> positions = TensorBytes().integers(given);
    positions.resize((*rope)->ne[2]);
    whole_.positions = {std::ranges::min(positions), std::ranges::max(positions)};
  }

  int step(const Group& group, Choice choice) {
    bytes_ = {};
    for (const Tensor* operand : group.operands()) {
      const auto overwrites = [&](const Tensor* node) { return overlap(node, operand); };
      if (std::ranges::any_of(group.nodes, overwrites) && can_be_read_back(operand))
        bytes_.preserve(operand);
    }
    for (const Tensor* updated : group.updated_operands()) {
      if (can_be_read_back(updated)) bytes_.preserve(updated);
    }
    running_ = &group;
    const int status = run_nodes(group.begin, group.end);
    running_ = nullptr;
    if (status < 0) submit(group, {}, 0, status);
    if (status != ggml::status_success) return status;
    const auto non_finite = scan(group);
    const bool is_news = non_finite && process_.non_finite.insert(group.signature()).second;
    const auto outlier = outlier_near(group);
    if (choice == Choice::none && !is_news && !outlier) return status;
    submit(group,
           {process_.schedule.next_seed(),
            choice == Choice::new_signature || is_news ? work_for_new_signature : work_for_sample,
            non_finite ? non_finite : outlier},
           0, 0);
    return status;
  }

  /// Its operands count too: a kernel that saturates has no large result.
  std::optional<std::pair<int64_t, int64_t>> outlier_near(const Group& group) const {
    std::vector<const Tensor*> tensors = {group.nodes.back()};
    for (const Tensor* operand : group.operands()) tensors.push_back(origin_of(operand));
    for (const Tensor* tensor : tensors) {
      if (outlier_rows_.contains(tensor)) return std::pair(outlier_rows_.at(tensor), 0);
    }
    return std::nullopt;
  }

  /// Notes the peak of its result, and returns the row and the lane of a NaN or an infinity.
  std::optional<std::pair<int64_t, int64_t>> scan(const Group& group) {
    const Tensor* node = group.nodes.back();
    if (!can_be_read_back(node)) return std::nullopt;
    // Its result is a whole cache, so the rows that it writes are scanned in its place.
    if (op_of(node) == "SET_ROWS") {
      constexpr float f16_overflows = 65520;
      const bool overflows =
          group.nodes.size() == 1 && std::string_view(type_of(node).type_name) == "f16" &&
          can_be_read_back(node->src[0]) && bytes_.scan(node->src[0]).largest >= f16_overflows;
      return overflows ? std::optional(std::pair<int64_t, int64_t>()) : std::nullopt;
    }
    const Scan found = bytes_.scan(node);
    if (process_.schedule.is_outlier(group.signature(), found.largest))
      outlier_rows_[node] = found.row_of_largest;
    const std::string_view name = ggml_.get_name(node);
    // Some names come twice in a layer.
    float& peak = process_.peaks[std::hash<std::string_view>()(name) + node->op];
    if (found.largest > peak)
      risen_.push_back({name, op_of(node), layer_of(node, whole_.nodes), peak = found.largest});
    return found.non_finite;
  }

  void submit(const Group& group, const Sampling& sampling, int signal, int status) {
    const Readable readable = signal == 0 && status == 0 ? Readable::all
                              : on_host_                 ? Readable::operands
                                                         : Readable::nothing;
    Window window = describe(nodes_, group, bytes_, sampling, readable);
    Location& location = window.location;
    location.graph = whole_.number;
    location.layer = layer_of(group.nodes.back(), whole_.nodes);
    location.positions = whole_.positions;
    location.threads = device_ == "CPU" ? cpu_threads.load() : 0;
    location.device = device_;
    location.shares_memory = bytes_.preserves_any();
    location.signal = signal;
    location.status = status;
    process_.connection.submit(window);
  }

  Process& process_;
  const ProgramGgml& ggml_;
  ggml::Queue* backend_;
  ggml::ComputeGraph* graph_;
  Nodes nodes_;
  WholeGraph unsplit_{nodes_};
  WholeGraph& whole_;
  const Compute& compute_;
  std::string_view device_;
  bool on_host_;
  std::vector<Group> groups_;
  TensorBytes bytes_;
  const Group* running_ = nullptr;
  std::vector<Peak> risen_;
  std::unordered_map<const Tensor*, int64_t> outlier_rows_;
};

}  // namespace

int watch_graph(ggml::Queue* backend, ggml::ComputeGraph* graph, const Compute& compute) {
  if (inside_graph) return compute(graph);
  static std::mutex one_at_a_time;
  static Process* process = nullptr;
  const std::lock_guard lock(one_at_a_time);
  if (process == nullptr || process->id != getpid()) delete std::exchange(process, new Process);
  const Scoped inside(inside_graph, true);
  if (!process->connection.is_open() || !program_ggml().problem.empty()) return compute(graph);
  return WatchedGraph(*process, backend, graph, compute).run();
}

int watch_parts(ggml::ComputeGraph* graph, const Compute& compute) {
  if (inside_graph || !program_ggml().problem.empty()) return compute(graph);
  WholeGraph whole{nodes_of(graph)};
  const Scoped scheduled(scheduled_graph, &whole);
  return compute(graph);
}

void note_threads(int count) {
  cpu_threads = count;
}

}  // namespace test_ops::watch
