#include "harness/records/compare.hpp"

#include <filesystem>
#include <set>

#include "harness/expectations/loosening.hpp"
#include "harness/files.hpp"
#include "harness/report/tally.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// All that one run says of one case and profile, or of one case's time.
struct Standing {
  const Record* example = nullptr;
  /// The run record before `example`.
  const Record* run = nullptr;
  bool judged = false;
  bool inconclusive = false;
  bool failed = false;
  /// Every failure was a known one.
  bool only_known = true;
  /// Those of the first sample that has any, as limits_of gives them.
  Json limits;
  double nmse = 0;
  std::string inputs;
};

using Standings = std::map<std::tuple<std::string, std::string, std::string>, Standing>;

size_t backend_count(const std::vector<Record>& records) {
  std::set<std::string> backends;
  for (const Record& record : records) {
    if (record.contains("backend")) backends.insert(record["backend"].get<std::string>());
  }
  return backends.size();
}

void note(Standing& standing, const Record& run, const Record& record) {
  if (standing.example == nullptr) {
    standing.example = &record;
    standing.run = &run;
  }
  if (record["type"] == "perf") return;
  const bool sweep = record["type"] == "sweep";
  auto counts = status_counts(record);
  const bool red = failure_count(record) > 0;
  const bool failed = red || counts["known"] > 0;
  if ((failed && !standing.failed) || (red && standing.only_known)) standing.example = &record;
  standing.failed |= failed;
  standing.only_known &= !red;
  standing.judged |= failed || counts["pass"] > 0;
  standing.inconclusive |= counts["inconclusive"] > 0;
  if (standing.limits.is_null() || !standing.limits["threshold"].is_number())
    standing.limits = limits_of(record, run["seed"]);
  const Json nmse = sweep ? record["nmse"].at("p50") : record.value("nmse", Json());
  if (nmse.is_number()) standing.nmse = std::max(standing.nmse, nmse.get<double>());
  standing.inputs += sweep ? "a median" : record.value("inputs", "");
}

Standings standings_of(const std::vector<Record>& records, bool by_backend) {
  Standings standings;
  const Record* run = records.data();
  for (const Record& record : records) {
    if (record["type"] == "run") run = &record;
    if (record["type"] != "result" && record["type"] != "sweep" && record["type"] != "perf")
      continue;
    note(standings[{by_backend ? record["backend"] : "", record["case"], record.value("data", "")}],
         *run, record);
  }
  return standings;
}

/// For the backend of a standing, with its run's --tolerances file if that is still there.
LooseningCheck check_for(const Standing& standing) {
  const std::string backend = (*standing.example)["backend"];
  BackendTraits traits{backend.substr(0, backend.find(',')), "", {}};
  for (const Json& device : standing.run->value("devices", Json::array())) {
    if (device.value("backend", "") != backend) continue;
    traits.family = device.value("family", "");
    traits.features = device.value("features", traits.features);
  }
  RunSettings settings;
  const std::string path = standing.run->value("options", Json::object()).value("tolerances", "");
  if (std::error_code absent; std::filesystem::is_regular_file(path, absent))
    settings.tolerances_text = read_text_file(path);
  if (tolerances_digest(settings) != standing.limits["tolerances"])
    settings.tolerances_text.clear();
  return {traits, settings};
}

/// What changed, and the figures; an empty first string for nothing.
std::pair<std::string, std::string> change_between(const Standing& before, const Standing& after) {
  if ((*after.example)["type"] == "perf") {
    const double old_time = (*before.example)["microseconds"];
    const double new_time = (*after.example)["microseconds"];
    const double noise =
        1.05 + before.example->value("spread", 0.0) + after.example->value("spread", 0.0);
    const char* change = new_time > old_time * noise   ? "slower"
                         : old_time > new_time * noise ? "faster"
                                                       : "";
    return {change, fmt::format("{:.1f} us -> {:.1f} us", old_time, new_time)};
  }
  if ((after.failed && !before.failed) || (before.only_known && !after.only_known))
    return {"newly fails", after.example->value("reason", "")};
  // Under the same limits, another sample may well be inconclusive.
  const bool by_chance =
      after.inconclusive && !before.failed && !on_same_sample(before.limits, after.limits);
  if (before.judged && !after.judged && !by_chance)
    return {"no longer judged", after.example->value("reason", "")};
  if (before.failed && !after.failed) return {"mended", ""};
  // Other inputs alone can move one sample's error a long way.
  const double factor = before.inputs == after.inputs ? 2 : 1000;
  const bool grew = before.judged && after.nmse > factor * before.nmse && after.nmse > 1e-12;
  return {grew ? "error grew" : "", fmt::format("NMSE {:.1e} -> {:.1e}", before.nmse, after.nmse)};
}

}  // namespace

std::vector<Record> compare_runs(const std::vector<Record>& before,
                                 const std::vector<Record>& after) {
  // Two runs of one backend each are compared whatever the backends' names.
  const bool by_backend = backend_count(before) > 1 || backend_count(after) > 1;
  const Standings old_standings = standings_of(before, by_backend);
  const Standings new_standings = standings_of(after, by_backend);
  std::vector<Record> changes;
  const auto add = [&](const Record& about, const std::string& change, const std::string& detail) {
    changes.push_back({{"type", "change"},
                       {"change", change},
                       {"backend", about["backend"]},
                       {"case", about["case"]},
                       {"data", about.value("data", "")},
                       {"reason", detail},
                       {"replay", about.value("replay", "")}});
  };
  std::map<std::string, LooseningCheck> checks;
  const auto loosening = [&](const Standing& old, const Standing& now) -> std::string {
    const Record& about = *now.example;
    if (about["type"] == "perf" || !now.limits["threshold"].is_number()) return {};
    if (!checks.contains(about["backend"])) checks.emplace(about["backend"], check_for(now));
    return checks.at(about["backend"]).loosening(about, old.limits, now.limits);
  };
  size_t shared = 0;
  for (const auto& [key, standing] : new_standings) {
    const auto old = old_standings.find(key);
    if (old == old_standings.end()) {
      if (standing.failed) add(*standing.example, "newly fails", "it is not in the first run");
      continue;
    }
    ++shared;
    const auto [change, detail] = change_between(old->second, standing);
    const std::string looser = loosening(old->second, standing);
    if (!looser.empty()) add(*standing.example, "limits loosened", looser);
    if (!change.empty() && (looser.empty() || change != "mended"))
      add(*standing.example, change, detail);
  }
  require(shared > 0, "the two runs have no case in common");
  for (const auto& [key, standing] : old_standings) {
    if (standing.judged && !new_standings.contains(key))
      add(*standing.example, "no longer judged", "it is not in the second run");
  }
  std::ranges::stable_sort(changes, {}, [](const Record& change) {
    return std::pair(change["change"] == "newly fails", change["change"].get<std::string>());
  });
  return changes;
}

}  // namespace test_ops
