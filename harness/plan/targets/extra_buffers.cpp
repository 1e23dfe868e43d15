#include "harness/plan/targets/extra_buffers.hpp"

namespace test_ops {
namespace {

bool has_whole_weights(const Case& subject) {
  const Family family = subject.op().family;
  if (subject.gradient || (family != Family::product && family != Family::graph)) return false;
  return graph_of(subject).has_whole_weights();
}

}  // namespace

std::vector<BackendSpec> extra_buffer_specs(const Target& target) {
  std::vector<BackendSpec> specs;
  if (!target.runner || !target.spec.options.empty()) return specs;
  for (const std::string& name : target.runner->profile().info.extra_buffers)
    specs.emplace_back(target.spec).options["weights"] = name;
  return specs;
}

std::vector<Target> start_extra_buffers(const Target& target, const std::vector<Case>& cases) {
  const std::vector<BackendSpec> specs = extra_buffer_specs(target);
  std::vector<Target> targets;
  std::vector<Case> products;
  if (!specs.empty()) std::ranges::copy_if(cases, std::back_inserter(products), has_whole_weights);
  if (products.empty()) return targets;
  for (const BackendSpec& spec : specs) {
    Target variant = Target::start(spec, target.settings);
    variant.peer = target.peer;
    if (variant.runner && variant.own_cases.emplace(variant.supported_among(products)).empty())
      continue;
    targets.push_back(std::move(variant));
  }
  return targets;
}

}  // namespace test_ops
