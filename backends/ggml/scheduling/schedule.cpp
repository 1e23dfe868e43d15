#include "backends/ggml/scheduling/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

#include "backends/ggml/graph.hpp"

namespace test_ops::ggml {
namespace {

/// The device that a step is meant for.
using Plan = std::function<size_t(size_t step)>;

class ScheduleList {
 public:
  ScheduleList(const Graph& graph, const DeviceGroup& group) : graph_(graph), group_(group) {
    for (const Node& node : graph.nodes) {
      if (!node.op->has(Trait::only_renames)) steps_.push_back(&node);
    }
    find_refusals();
  }

  std::vector<Schedule> build() {
    const size_t first = group_.named()[0];
    const Schedule alone = laid_out(fmt::format("on {} alone", name_of(first)),
                                    [&](size_t /*step*/) { return first; });
    all_ = {alone};
    if (group_.splits_tensors()) {
      add_tensor_splits();
      return all_.size() > 1 ? std::move(all_) : std::vector<Schedule>{};
    }
    if (group_.named().size() > 1) {
      add_cuts();
    } else {
      add_pipelined(alone);
    }
    add_reused_pipeline(all_.back());
    add_own_choice(alone, "where the scheduler puts it");
    add_weights_on_host(alone);
    return std::move(all_);
  }

 private:
  const std::string& name_of(size_t device) const { return group_.members()[device].name; }

  void find_refusals() {
    const Library& ggml = group_.library();
    const auto context = ggml.new_context(context_bytes(ggml, graph_));
    const SampleTensors tensors = build_tensors(ggml, context.get(), graph_);
    for (Tensor* node : tensors.nodes) {
      const size_t storage = tensors.storage_of(node);
      for (const size_t device : group_.named()) {
        if (!ggml.backend_dev_supports_op(group_.members()[device].adviser, node))
          refused_.emplace(storage, device);
      }
    }
  }

  bool is_written(size_t storage) const {
    return std::ranges::any_of(steps_, [&](const Node* node) { return node->writes(storage); });
  }

  /// As a model's weights and caches do, from one graph to the next.
  bool stays_on_device(size_t storage) const {
    const Storage& own = graph_.storages[storage];
    const bool is_read =
        std::ranges::any_of(steps_, [&](const Node* node) { return node->reads(storage); });
    return own.constant || own.outlives_graph || !is_read || is_written(storage) ||
           graph_.holds_output(storage) || graph_.holds_whole_weights(storage);
  }

  /// A storage lies where its first step is meant to run. What that device lacks falls to the CPU.
  Schedule laid_out(std::string name, const Plan& plan) const {
    Schedule schedule{std::move(name), {}};
    for (size_t storage = 0; storage < graph_.storages.size(); ++storage) {
      const auto first = std::ranges::find_if(
          steps_, [&](const Node* node) { return node->reads(storage) || node->writes(storage); });
      const size_t wanted = plan(first == steps_.end() ? 0 : first - steps_.begin());
      std::optional<size_t>& home = schedule.homes.emplace_back();
      if (stays_on_device(storage))
        home = refused_.contains({storage, wanted}) ? group_.host() : wanted;
    }
    return schedule;
  }

  void add_pipelined(Schedule schedule) {
    schedule.name += ", pipelined";
    schedule.pipelined = schedule.overlaps_graphs = true;
    all_.push_back(std::move(schedule));
  }

  void add_reused_pipeline(Schedule pipelined) {
    pipelined.name += ", on one graph";
    pipelined.overlaps_graphs = false;
    all_.push_back(std::move(pipelined));
  }

  void add_own_choice(Schedule schedule, std::string name) {
    // It may choose the CPU, whose rules apply only if that is named.
    if (group_.named().size() < 2 || group_.named().back() != group_.host()) return;
    schedule.name = std::move(name);
    schedule.chooses_devices = true;
    all_.push_back(std::move(schedule));
  }

  void add_both_ways(const Schedule& schedule) {
    all_.push_back(schedule);
    add_pipelined(schedule);
  }

  void add_cuts() {
    const std::vector<size_t>& devices = group_.named();
    for (size_t cut = 1; cut < steps_.size(); ++cut) {
      const size_t from = devices[(cut - 1) % (devices.size() - 1)];
      const std::string& tensor = graph_.storages[steps_[cut]->output.storage].name;
      add_both_ways(laid_out(fmt::format("with a cut from {} to {} before {}", name_of(from),
                                         name_of(from + 1), tensor),
                             [&](size_t step) { return step < cut ? from : from + 1; }));
    }
    add_both_ways(laid_out("with the devices taking turns", [&](size_t step) {
      return devices[devices.size() - 1 - step % devices.size()];
    }));
  }

  /// As for a model that does not fit: the scheduler copies the weights for each graph.
  void add_weights_on_host(Schedule schedule) {
    const auto before = schedule.homes;
    for (size_t storage = 0; storage < before.size(); ++storage) {
      if (graph_.holds_whole_weights(storage)) schedule.homes[storage] = group_.host();
    }
    schedule.name = fmt::format("on {}, with the weights on the host", name_of(group_.named()[0]));
    schedule.judges_first_run = true;
    if (schedule.homes == before) return;
    all_.push_back(schedule);
    add_own_choice(schedule, "where the scheduler puts it, with the weights on the host");
  }

  /// Equal ones, unequal ones, and nothing for all but the first or the last device.
  std::vector<std::vector<double>> shares_to_try() const {
    if (!group_.shares().empty()) return {group_.shares()};
    const size_t count = group_.named().size();
    std::vector all = {std::vector(count, 1.0), std::vector(count, 1.0), std::vector(count, 0.0),
                       std::vector(count, 0.0)};
    all[1].front() = 3;
    all[2].front() = all[3].back() = 1;
    return all;
  }

  void add_tensor_splits() {
    for (const FirstSplit first : {FirstSplit::by_rows, FirstSplit::by_k}) {
      for (const std::vector<double>& shares : shares_to_try()) {
        Schedule schedule =
            laid_out(fmt::format("with the weights split {}, by {}", fmt::join(shares, "/"),
                                 first == FirstSplit::by_k ? "k" : "rows"),
                     [](size_t /*step*/) { return 0; });
        schedule.split = split_tensors(graph_, first, shares);
        bool splits_any = false;
        for (size_t storage = 0; storage < schedule.split.size(); ++storage) {
          if (!schedule.split[storage]) continue;
          schedule.homes[storage] = 0;
          splits_any = true;
        }
        if (splits_any && std::ranges::count(all_, schedule.split, &Schedule::split) == 0)
          all_.push_back(std::move(schedule));
      }
    }
  }

  const Graph& graph_;
  const DeviceGroup& group_;
  /// The nodes that compute something.
  std::vector<const Node*> steps_;
  /// Pairs of a storage and a device that lacks a node which writes it.
  std::set<std::pair<size_t, size_t>> refused_;
  std::vector<Schedule> all_;
};

}  // namespace

const Slices* Schedule::slices_of(size_t storage) const {
  return split.empty() || !split[storage] ? nullptr : &split[storage].value();
}

std::vector<Schedule> schedules_of(const Graph& graph, const DeviceGroup& group) {
  return ScheduleList(graph, group).build();
}

}  // namespace test_ops::ggml
