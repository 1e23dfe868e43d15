#include "harness/expectations/baseline.hpp"

#include <set>

#include "harness/records/record_file.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/require.hpp"
#include "seeds/run_seed.hpp"

namespace test_ops {
namespace {

void fail_against_baseline(Record& result, const Json& limits, const std::string& why) {
  result["status"] = status_name(Status::fail);
  result["kind"] = "baseline";
  result["reason"] = "passed in the baseline, and " + why;
  result["baseline"] = limits;
  if (result.contains("known")) result.erase("known");
}

bool has_pass(const Record& record) {
  return record["type"] == "sweep" ? record["counts"].value("pass", int64_t{0}) > 0
                                   : record["type"] == "result" && record["status"] == "pass";
}

}  // namespace

Baseline::Baseline(const std::string& path, const std::vector<Target>& targets) {
  std::string seed;
  for (const Record& record : read_record_file(path)) {
    if (record["type"] == "run") seed = record["seed"];
    if (has_pass(record) &&
        std::ranges::count(targets, record["backend"].get<std::string>(), &Target::label) > 0)
      add(record["backend"], record, limits_of(record, seed));
  }
  require(!passed_.empty(), "--baseline: nothing in '{}' passed on the backends of this run", path);
}

void Baseline::add(const std::string& backend, const Record& record, const Json& limits) {
  Passes& passes = passed_[{backend, record["case"], record["data"]}];
  const bool sweep = record["type"] == "sweep";
  passes.expected_to_fail |= (sweep ? record.at("notes") : record).contains("expected_to_fail");
  passes.limits.emplace(limits.at("sample"), limits);
  if (!passes.example.is_null()) return;
  passes.example = {{"type", "result"}};
  for (const char* key : {"backend", "op", "case", "params", "data"})
    passes.example[key] = record.value(key, "");
  const Json& sample = sweep && record.at("worst").is_object() ? record["worst"] : record;
  passes.example.update({{"sample", limits["sample"]},
                         {"nmse", nullptr},
                         {"threshold", nullptr},
                         {"contract", ""},
                         {"inputs", ""},
                         {"replay", sample.value("replay", "")},
                         {"seconds", 0.0}});
}

void Baseline::add_failure(const Target& target, const Record& failure) {
  if (failure.contains("baseline")) add(target.label(), failure, failure["baseline"]);
}

std::string Baseline::complaint(const Target& target, const Passes& passes, const Json& before,
                                const Json& now, const Record& result) const {
  const Status status = status_named(result["status"].get<std::string>());
  if (is_failure(status)) return {};
  const std::string reason = result["reason"];
  if (status == Status::known)
    return passes.expected_to_fail ? "" : "now fails under a new entry of --known: " + reason;
  // Under the same limits, another sample may well be inconclusive.
  if (status == Status::unsupported || status == Status::skipped ||
      (status == Status::inconclusive && on_same_sample(before, now)))
    return "is no longer judged: " + reason;
  const BackendTraits& traits = target.runner->profile().info.traits;
  LooseningCheck& check =
      checks_.try_emplace(target.label(), traits, target.settings).first->second;
  const std::string how = check.loosening(result, before, now);
  return how.empty() ? "" : "its limits were loosened: " + how;
}

void Baseline::apply(const Target& target, uint64_t seed, Record& result) const {
  const auto found = passed_.find({result["backend"], result["case"], result["data"]});
  if (found == passed_.end()) return;
  const auto& limits = found->second.limits;
  const auto same_sample = limits.find(result["sample"]);
  const Json& before = (same_sample == limits.end() ? limits.begin() : same_sample)->second;
  const std::string why =
      complaint(target, found->second, before, limits_of(result, seed_text(seed)), result);
  if (!why.empty()) fail_against_baseline(result, before, why);
}

std::vector<Record> Baseline::missing(const Target& target, const std::vector<Case>& planned,
                                      const std::vector<Profile>& profiles) const {
  if (passed_.empty()) return {};
  std::set<std::string> texts;
  for (const Case& subject : planned) texts.insert(case_text(subject));
  std::vector<Record> lost;
  for (const auto& [key, passes] : passed_) {
    const auto& [backend, text, profile] = key;
    const bool selected = texts.contains(text);
    if (backend != target.label() ||
        (selected && std::ranges::count(profiles, profile_named(profile)) > 0))
      continue;
    if (!selected && !lost.empty() && lost.back()["case"] == text) continue;
    fail_against_baseline(lost.emplace_back(passes.example), passes.limits.begin()->second,
                          selected ? "is no longer judged: --data leaves this profile out"
                                   : "is no longer judged: this run does not select it");
    lost.back()["position"] = planned.size();
  }
  return lost;
}

}  // namespace test_ops
