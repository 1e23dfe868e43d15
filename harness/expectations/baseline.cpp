#include "harness/expectations/baseline.hpp"

#include "harness/records/record_file.hpp"
#include "harness/stop.hpp"
#include "harness/workers/protocol.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/require.hpp"
#include "seeds/run_seed.hpp"

namespace test_ops {
namespace {

void fail_against_baseline(Record& result, const SampleLimits& limits, const std::string& why) {
  result["status"] = status_name(Status::fail);
  result["kind"] = "baseline";
  result["reason"] = "passed in the baseline, and " + why;
  result["baseline"] = limits.to_json();
  if (result.contains("known")) result.erase("known");
}

bool holds_a_pass(const Record& record) {
  return record["type"] == "sweep" ? record["counts"].value("pass", int64_t{0}) > 0
                                   : record["type"] == "result" && record["status"] == "pass";
}

}  // namespace

Baseline::Baseline(const std::string& path, const std::vector<Target>& targets) {
  std::set<std::string> labels;
  for (const Target& target : targets) labels.insert(target.label());
  uint64_t seed = 0;
  read_records(path, [&](const Record& record) {
    if (record["type"] == "run") seed = parse_seed(record["seed"].get<std::string>());
    if (!holds_a_pass(record)) return;
    const std::string backend = record["backend"];
    if (labels.contains(backend)) {
      add(backend, record, SampleLimits::of(record, seed));
    } else {
      absent_backends_.insert(backend);
    }
  });
  require(!passed_.empty(), "--baseline: nothing in '{}' passed on the backends of this run", path);
}

void Baseline::add(const std::string& backend, const Record& record, const SampleLimits& limits) {
  PassedCase& passed = passed_[{backend, record["case"].get<std::string>()}];
  passed.parameters = record.value("params", "");
  Passes& passes = passed.by_profile[record["data"]];
  const bool sweep = record["type"] == "sweep";
  passes.expected_to_fail |= (sweep ? record.at("notes") : record).contains("expected_to_fail");
  passes.limits.emplace(limits.sample, limits);
}

void Baseline::add_failure(const Target& target, const Record& failure) {
  if (failure.contains("baseline"))
    add(target.label(), failure, SampleLimits::parse(failure["baseline"].dump()));
}

bool Baseline::has_pass(const Target& target, const Case& subject) const {
  return !passed_.empty() && passed_.contains({target.label(), case_text(subject)});
}

const Baseline::Passes& Baseline::passes_of(const Record& result) const {
  const auto passed =
      passed_.find({result["backend"].get<std::string>(), result["case"].get<std::string>()});
  if (passed == passed_.end()) return for_all_;
  const auto passes = passed->second.by_profile.find(result["data"]);
  return passes == passed->second.by_profile.end() ? for_all_ : passes->second;
}

Record Baseline::judged_again(const Target& target, const SampleLimits& before,
                              const Record& result) const {
  // The target's own runner is in the middle of its run.
  std::unique_ptr<Runner>& runner = spare_runners_[target.label()];
  if (!runner) {
    RunSettings settings = target.settings;
    settings.jobs = 1;
    settings.isolate = true;
    settings.dump_dir.clear();
    runner = start_runner(target.spec, settings);
  }
  const Case subject = target.parse(result["case"]);
  const Draw draw{profile_named(result["data"].get<std::string>()), before.sample};
  const std::vector<FinishedTask> finished =
      runner->run_all({{subject, before.seed, {draw}, Job::judge_briefly}});
  if (finished.empty()) throw Unavailable(stop_reason());
  return target.result_record(before.seed, subject, draw, finished[0].outcomes.at(0));
}

std::string Baseline::complaint(const Target& target, const Passes& passes,
                                const SampleLimits& before, const SampleLimits& now,
                                const Record& result) const {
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
  const Loosening found = check.loosening(result["case"].get<std::string>(),
                                          result["data"].get<std::string>(), before, now);
  if (!found.needs_same_sample)
    return found.how.empty() ? "" : "its limits were loosened: " + found.how;
  const Record again = judged_again(target, before, result);
  return complaint(target, passes, before, SampleLimits::of(again, before.seed), again);
}

void Baseline::apply(const Target& target, uint64_t seed, Record& result) const {
  const Passes& passes = passes_of(result);
  if (passes.limits.empty()) return;
  const auto same_sample = passes.limits.find(result["sample"]);
  const SampleLimits& before =
      (same_sample == passes.limits.end() ? passes.limits.begin() : same_sample)->second;
  const std::string why = complaint(target, passes, before, SampleLimits::of(result, seed), result);
  if (why.empty()) return;
  // A replay line has no --known, so that of a known failure fails as it is.
  if (result["status"] != status_name(Status::known))
    result["replay"].get_ref<std::string&>() +=
        " --baseline-limits " + shell_word(before.to_json().dump());
  fail_against_baseline(result, before, why);
}

void Baseline::for_each_missing(const Target& target, const std::vector<Case>& planned,
                                const std::function<std::vector<Profile>(const Case&)>& profiles_of,
                                const std::function<void(Record)>& take) const {
  if (passed_.empty()) return;
  std::map<std::string, std::vector<Profile>> texts;
  for (const Case& subject : planned) texts[case_text(subject)] = profiles_of(subject);
  for (const auto& [key, passed] : passed_) {
    const auto& [backend, text] = key;
    if (backend != target.label()) continue;
    const bool selected = texts.contains(text);
    for (const auto& [profile, passes] : passed.by_profile) {
      if (selected && std::ranges::count(texts[text], profile_named(profile)) > 0) continue;
      const SampleLimits& limits = passes.limits.begin()->second;
      Record lost = {{"type", "result"},
                     {"backend", backend},
                     {"op", text.substr(0, text.find('('))},
                     {"case", text},
                     {"params", passed.parameters},
                     {"data", profile},
                     {"sample", limits.sample},
                     {"nmse", nullptr},
                     {"threshold", nullptr},
                     {"contract", ""},
                     {"inputs", ""},
                     {"seconds", 0.0},
                     {"position", planned.size()}};
      fail_against_baseline(lost, limits,
                            selected ? "is no longer judged: --data leaves this profile out"
                                     : "is no longer judged: this run does not select it");
      take(std::move(lost));
      if (!selected) break;
    }
  }
}

}  // namespace test_ops
