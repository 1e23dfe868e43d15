#include "harness/samples/comparison.hpp"

#include "ops/cases/case_text.hpp"

namespace test_ops {

std::string Comparison::refusal(const BackendInfo& backend, const Codecs& codecs) const {
  if (!backend.traits.family.starts_with("ggml:")) return "only ggml can run an opaque case";
  for (const ggml::SeenTensor& seen : task_.subject.get<ggml::peer::OpaqueCase>()->test->tensors) {
    if (seen.op.text().find("CUSTOM") != std::string_view::npos)
      return "a custom op calls a function of the peer's own process";
  }
  for (const View& output : graph_of(task_.subject).outputs) {
    const Type& type = output.layout.type;
    if (!type.integer() && !codecs.has(type)) return "no codec for " + type.name;
  }
  return {};
}

const ComparedRun& Comparison::draw(const Sample& sample, int64_t slot) {
  if (slot == 0) samples_.clear();
  const uint64_t seed =
      stream_key(sample.key, fmt::format("{} {}", case_text(task_.subject), sample.draw.index));
  return samples_
      .emplace_back(settings_.peer_program, *task_.subject.get<ggml::peer::OpaqueCase>(), seed,
                    settings_.peer_seconds())
      .run();
}

void Comparison::review(Outcome& outcome, const Operands& computed, int64_t slot) const {
  const ggml::peer::ComparedSample& sample = samples_[slot];
  const bool is_of_values = outcome.kind == "mismatch" || outcome.kind == "non-finite";
  if (!sample.problem().empty() && (is_of_values || !is_failure(outcome.status))) {
    outcome = {.status = Status::inconclusive, .reason = sample.problem()};
  } else if (is_of_values && !settings_.threshold && sample.accepts(computed)) {
    outcome = {
        .extra = {{"notes", {"it differs from the CPU backend, in a way that the peer allows"}}}};
  }
}

}  // namespace test_ops
