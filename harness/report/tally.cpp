#include "harness/report/tally.hpp"

#include "harness/report/watch_verdict.hpp"
#include "harness/workers/task.hpp"

namespace test_ops {

std::map<std::string, int64_t> status_counts(const Record& record) {
  const Json& type = record["type"];
  if (type == "result") return {{record["status"], 1}};
  if (type == "support") return {{record.at("supported") ? "pass" : "unsupported", 1}};
  if (type == "fault") return {{record.at("caught") ? "pass" : "fail", 1}};
  if (type == "change" && record.at("change") == "newly fails") return {{"fail", 1}};
  if (record.contains("counts")) return record["counts"];
  return {};
}

int64_t failure_count(const Record& record) {
  int64_t failures = 0;
  for (const auto& [status, count] : status_counts(record))
    failures += is_failure(status_named(status)) ? count : 0;
  return failures;
}

bool is_incomplete(const Record& summary) {
  return summary["exit"] == exit_nothing_tested || summary.contains("untested") ||
         summary.contains("stopped") || summary.value("program_status", 0) != 0;
}

void Tally::add(const Record& record) {
  if (record["type"] == "run") {
    run_ = record;
    return;
  }
  ++records_;
  if (record["type"] == "unreadable") {
    ++unreadable_;
    unreadable_skipped_ += record.value("skipped", false);
    return;
  }
  if (record["type"] == "watch") watched_ = record;
  failures_ += failure_count(record);
  const std::string backend = record.value("backend", "");
  if (record["type"] == "racecheck") {
    if (record.contains("problem")) not_racechecked_[backend] = record["problem"];
    if (record.contains("cases")) racechecked_[backend] += record["cases"].get<int64_t>();
    return;
  }
  seen_.insert(backend);
  if (record["type"] == "case") tested_.insert(backend);
  for (const auto& [status, count] : status_counts(record)) {
    counts_[status == "pass" && record.contains("compared_with") ? "agreed" : status] += count;
    if (count > 0 && status != "unsupported" && status != "skipped" && status != "inconclusive")
      tested_.insert(backend);
  }
  const Json& notes = record["type"] == "sweep" ? record.at("notes") : record;
  if (notes.contains("changed_constructor"))
    changed_constructors_.try_emplace(notes["changed_constructor"], notes.value("reason", ""));
  if (notes.contains("lenient")) lenient_.insert(backend);
  // Records of the first releases name an entry on a failure only here.
  if (notes.contains("known")) ++covered_[notes["known"]].failed;
  if (notes.contains("expected_to_fail")) count_covered(notes, status_counts(record));
}

void Tally::count_covered(const Record& notes, const std::map<std::string, int64_t>& counts) {
  const Json may_pass = notes.value("may_pass", Json::array());
  for (const Json& title : notes["expected_to_fail"]) {
    if (std::find(may_pass.begin(), may_pass.end(), title) != may_pass.end()) continue;
    CoveredSamples& covered = covered_[title];
    for (const auto& [status, count] : counts) {
      if (status == "pass") covered.passed += count;
      if (status == "known" || is_failure(status_named(status))) covered.failed += count;
    }
  }
}

Record Tally::summary(const std::string& stopped) const {
  const auto count = [&](const char* status) {
    return counts_.contains(status) ? counts_.at(status) : 0;
  };
  Record summary = {{"type", "summary"},
                    {"passed", count("pass")},
                    {"failed", failures_},
                    {"unsupported", count("unsupported")},
                    {"skipped", count("skipped")},
                    {"inconclusive", count("inconclusive")},
                    {"known", count("known")},
                    {"crashed", count("crash")},
                    {"timed_out", count("timeout")},
                    {"seed", run_["seed"]},
                    {"records", records_}};
  for (const Json& device : run_.value("devices", Json::array())) {
    const std::string backend = device.at("backend");
    // Every device of a run has the same library.
    for (const char* notice : {"ops_without_tests", "types_without_tests",
                               "parameters_without_tests", "newer_than_rules"}) {
      if (tested_.contains(backend) && device.contains(notice) &&
          run_.value("command", "") == "test")
        summary[notice] = device[notice];
    }
    if (device.contains("claims_any_op")) summary["support_guessed"].push_back(backend);
    if (tested_.contains(backend)) continue;
    summary["untested"][backend] = device.value(
        "problem", seen_.contains(backend)
                       ? "no case was supported and conclusive; -v says why"
                       : "no case was selected, or none was reached; check -o, -p and --suite");
  }
  if (count("agreed") > 0) summary["agreed"] = count("agreed");
  if (!racechecked_.empty()) summary["racechecked"] = racechecked_;
  if (!not_racechecked_.empty()) summary["not_racechecked"] = not_racechecked_;
  if (!changed_constructors_.empty()) summary["changed_constructors"] = changed_constructors_;
  if (run_.contains("unused_peer")) summary["unused_peer"] = run_["unused_peer"];
  if (unreadable_ > 0) summary["unreadable"] = unreadable_;
  if (!lenient_.empty()) summary["lenient"] = lenient_;
  for (const auto& [entry, covered] : covered_) {
    if (covered.passed > 0 && covered.failed == 0) summary["no_longer_fails"].push_back(entry);
    if (covered.passed > 0 && covered.failed > 0) summary["too_wide"][entry] = covered.passed;
  }
  if (!stopped.empty()) summary["stopped"] = stopped;
  if (!watched_.is_null()) add_watched(summary);
  summary["exit"] = exit_status(summary);
  return summary;
}

void Tally::add_watched(Record& summary) const {
  if (watched_.contains("problem")) summary["untested"]["watch"] = watched_["problem"];
  if (watched_.contains("program_status")) summary["program_status"] = watched_["program_status"];
  const int64_t judged = watched_.at("judged");
  // Release 0.2.0 left most nodes out.
  const int64_t unjudged = watched_.value("unjudged", watched_.at("nodes").get<int64_t>() - judged);
  if (unjudged > 0) summary.update({{"nodes", judged + unjudged}, {"unjudged_nodes", unjudged}});
  if (watched_.at("graphs") > 0) summary["verdict"] = watch_verdict(watched_, summary);
}

int Tally::exit_status(const Record& summary) const {
  const bool unavailable =
      std::ranges::any_of(run_.value("devices", Json::array()),
                          [](const Json& device) { return device.contains("problem"); });
  if (failures_ > 0 || (summary.contains("stopped") && !unavailable)) return exit_failed;
  if (unreadable_ > unreadable_skipped_) return exit_bad_input;
  // Such a commit may be the bad one.
  if (!changed_constructors_.empty() &&
      run_.value("options", Json::object()).value("bisect", false))
    return exit_nothing_tested;
  // Only for a comparison is no record good news.
  const bool empty = records_ == 0 && run_.value("command", "test") != "compare";
  if (empty || summary.contains("untested")) return exit_nothing_tested;
  if (summary.value("program_status", 0) != 0) return summary["program_status"];
  return !watched_.is_null() && left_something_out(watched_) ? exit_nothing_tested : exit_passed;
}

}  // namespace test_ops
