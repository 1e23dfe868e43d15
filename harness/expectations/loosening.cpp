#include "harness/expectations/loosening.hpp"

#include <fmt/core.h>

#include "harness/samples/guarded_image.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/require.hpp"
#include "reference/blas.hpp"
#include "reference/reference.hpp"
#include "seeds/run_seed.hpp"
#include "tolerances/judge.hpp"
#include "tolerances/rules/rule_file.hpp"

namespace test_ops {
namespace {

/// Empty for a type that only a backend knows.
std::optional<Case> parse_if_known(std::string_view text) {
  try {
    return parse_case(text);
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

std::optional<double> threshold_in(const Json& fields) {
  const Json threshold = fields.value("threshold", Json());
  return threshold.is_number() ? std::optional(threshold.get<double>()) : std::nullopt;
}

}  // namespace

std::string tolerances_digest(const RunSettings& settings) {
  const std::string& text = settings.tolerances_text;
  return text.empty() ? "" : fmt::format("{:016x}", stream_key(0, text));
}

SampleLimits SampleLimits::of(const Record& record, uint64_t seed) {
  const bool sweep = record["type"] == "sweep";
  const Json& worst = sweep && record.at("worst").is_object() ? record["worst"] : record;
  const Json& notes = sweep ? record.at("notes") : record;
  return {seed, worst.value("sample", uint64_t{0}), threshold_in(worst),
          notes.value("contract", ""), notes.value("tolerances", "")};
}

SampleLimits SampleLimits::parse(const std::string& text) {
  // Copying JSON recurses, so a deep value would overflow the stack.
  require(text.size() <= 2000, "it is too long for the `baseline` field of a record");
  try {
    const Json field = Json::parse(text);
    return {parse_seed(field.at("seed").get<std::string>()), field.at("sample"),
            threshold_in(field), field.at("contract"), field.at("tolerances")};
  } catch (const Json::exception& error) {
    throw std::invalid_argument(
        fmt::format("it is not the `baseline` field of a record: {}", error.what()));
  }
}

Json SampleLimits::to_json() const {
  return {{"seed", seed_text(seed)},
          {"sample", sample},
          {"threshold", threshold ? Json(*threshold) : Json()},
          {"contract", contract},
          {"tolerances", tolerances}};
}

bool on_same_sample(const SampleLimits& before, const SampleLimits& now) {
  return before.seed == now.seed && before.sample == now.sample;
}

LooseningCheck::LooseningCheck(BackendTraits backend, const RunSettings& settings)
    : backend_(std::move(backend)),
      digest_(tolerances_digest(settings)),
      rules_(load_rules(settings.tolerances_text, settings.tolerances_path)) {}

/// A rule may allow several contracts, and a result names the one that its output kept.
bool LooseningCheck::is_choice_of_one_rule(const Case& subject, const SampleLimits& before,
                                           const SampleLimits& now) const {
  if (before.tolerances != digest_ || now.tolerances != digest_) return false;
  const Tolerance tolerance = rules_.find(backend_, subject);
  const auto allows = [&](const std::string& name) {
    return std::ranges::count(tolerance.contracts, name, &Contract::name) > 0;
  };
  return !tolerance.lenient && allows(before.contract) && allows(now.contract);
}

std::optional<double> LooseningCheck::threshold_on(const Case& subject, Profile profile,
                                                   const SampleLimits& before,
                                                   const SampleLimits& now) {
  const std::string& name = now.contract;
  const auto contract = std::ranges::find(rules_.contracts, name, &Contract::name);
  if (now.tolerances != digest_ || contract == rules_.contracts.end() ||
      profile == Profile::model || profile == Profile::capture || profile == Profile::tiled ||
      !cannot_judge(subject, codecs_).empty())
    return std::nullopt;
  const uint64_t key = sample_key(before.seed, subject, profile);
  const Draw draw{profile, before.sample};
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

Loosening LooseningCheck::loosening(std::string_view text, std::string_view data,
                                    const SampleLimits& before, const SampleLimits& now) {
  if (!before.threshold || !now.threshold) return {};
  Loosening found;
  double threshold = *now.threshold;
  double margin = 1.05;
  if (now.contract != "fixed") {
    const bool unchanged = before.contract == now.contract && before.tolerances == now.tolerances;
    const auto subject = unchanged ? std::nullopt : parse_if_known(text);
    const bool same_terms = unchanged || (subject && is_choice_of_one_rule(*subject, before, now));
    if (same_terms && (!on_same_sample(before, now) || before.contract != now.contract)) return {};
    // A later test-ops may refine its model of the same contract.
    if (same_terms) margin = 2;
    if (!on_same_sample(before, now)) {
      const Profile profile = profile_named(data);
      const auto exact = subject ? threshold_on(*subject, profile, before, now) : std::nullopt;
      found.needs_same_sample = !exact;
      if (!exact) margin = profile == Profile::uniform ? 30 : 1e4;
      threshold = exact.value_or(threshold);
    }
  }
  if (threshold > margin * *before.threshold) {
    found.how = fmt::format("the threshold rose from {:.1e} ({}) to {:.1e} ({})", *before.threshold,
                            before.contract, threshold, now.contract);
  }
  return found;
}

}  // namespace test_ops
