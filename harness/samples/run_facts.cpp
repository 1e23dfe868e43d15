#include "harness/samples/run_facts.hpp"

#include "backends/ggml/peer/opaque_case.hpp"
#include "backends/launches/kernel_names.hpp"
#include "ops/memory/staging.hpp"

namespace test_ops {

void RunFacts::add_to(Outcome& outcome, bool briefly) const {
  if (prepared != nullptr) outcome.path = prepared->path();
  if (briefly && !is_failure(outcome.status)) return;
  Json& extra = outcome.extra;
  if (!kernels.empty()) extra["kernels"] = kernel_names(kernels, backend.type_names);
  if (!tolerances_digest.empty()) extra["tolerances"] = tolerances_digest;
  if (extra.contains("explained_by") && backend.traits.is_newer_than_rules())
    extra["notes"].push_back("this ggml is newer than the rules, and may round so by design");
  if (graph.staging && graph.staging->copies > 1)
    extra["judged_share"] = 1.0 / static_cast<double>(graph.staging->copies);
  if (lenient) extra["lenient"] = true;
  if (prepared != nullptr && !prepared->unguarded().empty())
    extra["unguarded"] = prepared->unguarded();
  const auto is_borrowed = [&](const Storage& storage) {
    return !storage.layout.type.integer() && codecs.of(storage.layout.type).borrowed();
  };
  if (!ggml::peer::is_opaque(subject) && std::ranges::any_of(graph.storages, is_borrowed))
    extra["borrowed_decoder"] = true;
}

void note_failed_schedule(const Placement& placement, size_t schedule, Outcome& failure) {
  const std::vector<std::string>& names = placement.schedules;
  if (names.empty()) return;
  failure.extra["schedule"] = names[schedule];
  failure.extra["notes"].push_back(
      (schedule == 0 ? "it fails " : "it passes " + names[0] + ", and fails ") + names[schedule]);
}

}  // namespace test_ops
