#include "harness/plan/targets/scheduled_targets.hpp"

#include <fmt/format.h>

#include "ops/composite/graph_case.hpp"

namespace test_ops {
namespace {

/// The host has no streams, and does not reorder nodes.
bool is_plain_device(const Target& target) {
  const BackendSpec& spec = target.spec;
  return target.runner && spec.kind == "ggml" && spec.options.empty() && !spec.is_scheduled() &&
         !spec.is_remote() && !target.runner->profile().info.on_host;
}

}  // namespace

std::vector<Target> start_scheduled_targets(const std::vector<Target>& targets,
                                            const Selection& selection,
                                            std::vector<std::string>& notes) {
  std::vector<Target> started;
  if (!selection.runs_suite() || selection.suite() == SuiteSize::quick ||
      !selection.wants_op(GraphCase::name))
    return started;
  // Each case runs in many schedules, so they get the next smaller suite.
  const SuiteSize size =
      selection.suite() == SuiteSize::thorough ? SuiteSize::standard : SuiteSize::quick;
  const auto start = [&](const std::string& devices, const char* mode, const Target& first) {
    const BackendSpec spec{"ggml", devices, {{"parallel", mode}}};
    if (std::ranges::count(targets, spec.text(), &Target::label) > 0) return;
    Target target = Target::start(spec, first.settings);
    // An old ggml lacks some of these forms.
    if (!target.runner)
      return notes.push_back(fmt::format("{} is not tested: {}", spec.text(), target.problem));
    target.own_cases = target.supported_among(selection.suite_for(target.runner->profile(), size));
    if (!target.own_cases->empty()) started.push_back(std::move(target));
  };
  std::map<std::string, std::vector<const Target*>> by_family;
  for (const Target& target : targets) {
    if (!is_plain_device(target)) continue;
    start(target.spec.device, "layer", target);
    by_family[target.runner->profile().info.traits.family].push_back(&target);
  }
  for (const auto& [family, alike] : by_family) {
    constexpr size_t most_together = 4;
    if (alike.size() < 2) continue;
    std::vector<std::string> names;
    for (const Target* one : std::span(alike).first(std::min(alike.size(), most_together)))
      names.push_back(one->spec.device);
    for (const char* mode : {"layer", "tensor"})
      start(fmt::format("{}", fmt::join(names, "+")), mode, *alike[0]);
  }
  return started;
}

}  // namespace test_ops
