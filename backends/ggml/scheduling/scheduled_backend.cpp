#include "backends/ggml/scheduling/scheduled_backend.hpp"

#include <fmt/format.h>

#include "backends/ggml/ggml_backend.hpp"
#include "backends/ggml/graph.hpp"
#include "backends/ggml/peer/opaque_case.hpp"
#include "backends/ggml/reproducer/scheduled_program.hpp"
#include "backends/ggml/running/heap_anchors.hpp"
#include "backends/ggml/scheduling/schedule.hpp"
#include "backends/ggml/scheduling/scheduled_run.hpp"
#include "ops/composite/graph_case.hpp"

namespace test_ops {
namespace ggml {
namespace {

class ScheduledBackend final : public Backend {
 public:
  ScheduledBackend(const BackendSpec& spec, const BackendSettings& settings)
      : folder_(settings.ggml_dir), ggml_(folder_), group_(ggml_, spec, settings) {
    for (const BackendSpec& member : spec.members())
      members_.push_back(open_ggml(member, settings));
    describe(spec);
    if (info_.is_cuda()) anchors_ = heap_anchors(ggml_, group_.buffer_types().back());
  }

  BackendInfo info() const override { return info_; }
  void lend_codecs(Codecs& codecs) const override { members_[0]->lend_codecs(codecs); }

  std::string unsupported(const Case& subject) override {
    const Graph graph = graph_of(subject);
    if (subject.gradient || graph.staging || peer::is_opaque(subject))
      return "gradients, opaque cases and this value of memory do not run under the scheduler";
    if (ggml_.pads_masks() && has_attention(graph))
      return "this ggml pads masks, so its attention does not run under the scheduler";
    // A named CPU takes what the others lack. An unnamed one must not, since its rules do not
    // apply.
    const bool falls_back = group_.named().back() == group_.host() && !group_.splits_tensors();
    for (const auto& member : std::span(members_).last(falls_back ? 1 : members_.size())) {
      if (std::string refusal = member->unsupported(subject); !refusal.empty()) return refusal;
    }
    return schedules_of(graph, group_).empty() ? "it has no product that can be split" : "";
  }

  Placement placement(const Case& subject) override {
    Placement result = members_[0]->placement(subject);
    for (const Schedule& schedule : schedules_of(graph_of(subject), group_))
      result.schedules.push_back(schedule.name);
    return result;
  }

  std::unique_ptr<Prepared> prepare(const Case& /*subject*/, const Arena& arena) override {
    return prepare_scheduled(group_, arena);
  }

  Reproducer reproducer(const Arena& arena, const Reproduction& shown) override {
    return write_scheduled_program(group_, Installation(folder_), arena, shown);
  }

 private:
  static bool has_attention(const Graph& graph) {
    return std::ranges::any_of(
        graph.nodes, [](const Node& node) { return node.op->family == Family::attention; });
  }

  void describe(const BackendSpec& spec) {
    const BackendInfo first = members_[0]->info();
    info_ = {.traits = first.traits,
             .description = first.description,
             .details = first.details,
             .on_host = first.on_host,
             .memory_bytes = first.memory_bytes,
             .ops = {std::string(GraphCase::name)},
             .type_names = first.type_names,
             .scheduling = group_.splits_tensors() ? Scheduling::tensors : Scheduling::layers};
    info_.traits.name = spec.name();
    info_.traits.features.emplace_back(group_.splits_tensors() ? "parallel=tensor"
                                                               : "parallel=layer");
    for (const auto& member : std::span(members_).subspan(1)) {
      const BackendInfo other = member->info();
      info_.traits.partners.push_back(other.traits);
      info_.description += " + " + other.description;
      info_.on_host = info_.on_host && other.on_host;
    }
  }

  std::string folder_;
  Library ggml_;
  DeviceGroup group_;
  /// Each named device by itself, which knows its rules and what it supports.
  std::vector<std::unique_ptr<Backend>> members_;
  BackendInfo info_;
  std::vector<Library::BufferPointer> anchors_;
};

}  // namespace
}  // namespace ggml

std::unique_ptr<Backend> open_scheduled_ggml(const BackendSpec& spec,
                                             const BackendSettings& settings) {
  spec.allow_options(spec.is_remote()
                         ? std::vector<std::string>{"parallel", "split", "like", "features"}
                         : std::vector<std::string>{"parallel", "split"});
  return std::make_unique<ggml::ScheduledBackend>(spec, settings);
}

}  // namespace test_ops
