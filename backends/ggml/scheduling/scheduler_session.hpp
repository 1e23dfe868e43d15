#pragma once

#include <functional>
#include <list>

#include "backends/arena.hpp"
#include "backends/ggml/scheduling/scheduled_tensors.hpp"

namespace test_ops::ggml {

/// One scheduler, with the graphs that it is given one after another.
class SchedulerSession {
 public:
  /// The bytes of an arena's slot.
  using Image = std::vector<std::byte>;

  /// A graph that has been built and allocated.
  struct Pass {
    const Graph& graph;
    const Schedule& schedule;
    std::vector<Tensor*> residents;
    ScheduledTensors tensors{};
    ComputeGraph* nodes = nullptr;
    /// The bytes of each storage that holds an output.
    std::vector<Image> results{};
  };

  SchedulerSession(DeviceGroup& group, const Arena& arena, bool pipelined);
  SchedulerSession(const SchedulerSession&) = delete;
  SchedulerSession& operator=(const SchedulerSession&) = delete;
  ~SchedulerSession() { wait(); }

  /// Gives it weights and caches of its own, with the values in the image.
  Pass& load(const Graph& graph, const Schedule& schedule, const Image& image);

  void allocate(Pass& pass);

  /// Poisons what the graph computes, and sets its caches back. No graph may be running.
  void clear(const Pass& pass, const Image& image) const;

  /// Sets the inputs that the scheduler moves, and does not wait.
  void start(const Pass& pass, const Image& image) const;

  /// In a pipeline the results are asked for as llama.cpp asks for its logits, and come later.
  void fetch(Pass& pass) const;

  void wait() const { ggml_.backend_sched_synchronize(scheduler_.get()); }

 private:
  Queue* queue_of(size_t device) const { return group_.members()[device].queue.get(); }
  Context* new_context();
  void place(Pass& pass, const Residents& residents);
  void poison_buffers(const Pass& pass) const;
  void set(const Pass& pass, const Image& image, const std::function<bool(size_t)>& picks) const;

  DeviceGroup& group_;
  const Library& ggml_;
  const Arena& arena_;
  size_t capacity_;
  bool is_fresh_ = true;
  std::vector<Library::ContextPointer> contexts_;
  std::vector<Library::BufferPointer> buffers_;
  std::list<Pass> passes_;
  std::unique_ptr<Scheduler, void (*)(Scheduler*)> scheduler_;
};

}  // namespace test_ops::ggml
