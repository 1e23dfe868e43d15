#include "harness/expectations/loosening.hpp"

#include <fmt/core.h>

#include "harness/samples/guarded_image.hpp"
#include "ops/cases/case_text.hpp"
#include "reference/blas.hpp"
#include "reference/reference.hpp"
#include "seeds/run_seed.hpp"
#include "tolerances/judge.hpp"
#include "tolerances/rules/rule_file.hpp"

namespace test_ops {
namespace {

/// Empty for a type that only a backend knows.
std::optional<Case> parse_if_known(const std::string& text) {
  try {
    return parse_case(text);
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace

std::string tolerances_digest(const RunSettings& settings) {
  const std::string& text = settings.tolerances_text;
  return text.empty() ? "" : fmt::format("{:016x}", stream_key(0, text));
}

Json limits_of(const Record& record, const std::string& seed) {
  const bool sweep = record["type"] == "sweep";
  const Json& sample = sweep && record.at("worst").is_object() ? record["worst"] : record;
  const Json& notes = sweep ? record.at("notes") : record;
  return {{"seed", seed},
          {"sample", sample.value("sample", uint64_t{0})},
          {"threshold", sample.value("threshold", Json())},
          {"contract", notes.value("contract", "")},
          {"tolerances", notes.value("tolerances", "")}};
}

bool on_same_sample(const Json& before, const Json& now) {
  return before["seed"] == now["seed"] && before["sample"] == now["sample"];
}

LooseningCheck::LooseningCheck(BackendTraits backend, const RunSettings& settings)
    : backend_(std::move(backend)),
      digest_(tolerances_digest(settings)),
      rules_(load_rules(settings.tolerances_text, settings.tolerances_path)) {}

/// A rule may allow several contracts, and a result names the one that its output kept.
bool LooseningCheck::is_choice_of_one_rule(const Case& subject, const Json& before,
                                           const Json& now) const {
  if (before["tolerances"] != digest_ || now["tolerances"] != digest_) return false;
  const Tolerance tolerance = rules_.find(backend_, subject);
  const auto allows = [&](const std::string& name) {
    return std::ranges::count(tolerance.contracts, name, &Contract::name) > 0;
  };
  return !tolerance.lenient && allows(before["contract"]) && allows(now["contract"]);
}

std::optional<double> LooseningCheck::threshold_on(const Case& subject, Profile profile,
                                                   const Json& before, const Json& now) {
  const std::string name = now["contract"];
  const auto contract = std::ranges::find(rules_.contracts, name, &Contract::name);
  if (now["tolerances"] != digest_ || contract == rules_.contracts.end() ||
      profile == Profile::model || !cannot_judge(subject, codecs_).empty())
    return std::nullopt;
  const uint64_t key = sample_key(parse_seed(before["seed"].get<std::string>()), subject, profile);
  const Draw draw{profile, before["sample"]};
  const auto [known, added] =
      thresholds_.try_emplace(fmt::format("{} {} {}", key, draw.index, name));
  if (!added) return known->second;
  reserve_blas_buffers(1);
  const Arena arena(graph_of(subject), {}, 1);
  const GuardedImage image(arena);
  const Sample sample{image.operands(0), codecs_, draw, key, nullptr};
  generate_inputs(subject, sample);
  const Values expected = reference_output(subject, sample, ReferenceMode::f32);
  return known->second =
             judge(subject, sample, expected, expected, {std::nullopt, {*contract}}).threshold;
}

std::string LooseningCheck::loosening(const Record& about, const Json& before, const Json& now) {
  if (!before["threshold"].is_number() || !now["threshold"].is_number()) return {};
  const double old_threshold = before["threshold"];
  double threshold = now["threshold"];
  double margin = 1.05;
  if (now["contract"] != "fixed") {
    const auto subject = parse_if_known(about["case"]);
    const bool same_terms =
        (before["contract"] == now["contract"] && before["tolerances"] == now["tolerances"]) ||
        (subject && is_choice_of_one_rule(*subject, before, now));
    if (same_terms && (!on_same_sample(before, now) || before["contract"] != now["contract"]))
      return {};
    // A later test-ops may refine its model of the same contract.
    if (same_terms) margin = 2;
    if (!on_same_sample(before, now)) {
      const Profile profile = profile_named(about["data"].get<std::string>());
      const auto exact = subject ? threshold_on(*subject, profile, before, now) : std::nullopt;
      if (!exact) margin = profile == Profile::uniform ? 30 : 1e4;
      threshold = exact.value_or(threshold);
    }
  }
  if (threshold <= margin * old_threshold) return {};
  return fmt::format("the threshold rose from {:.1e} ({}) to {:.1e} ({})", old_threshold,
                     before["contract"].get<std::string>(), threshold,
                     now["contract"].get<std::string>());
}

}  // namespace test_ops
