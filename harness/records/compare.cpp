#include "harness/records/compare.hpp"

#include <deque>
#include <filesystem>
#include <set>

#include "harness/expectations/loosening.hpp"
#include "harness/files.hpp"
#include "harness/records/record_file.hpp"
#include "harness/report/tally.hpp"
#include "harness/report/text.hpp"
#include "harness/stop.hpp"
#include "ops/require.hpp"
#include "seeds/run_seed.hpp"
#include "seeds/stream.hpp"

namespace test_ops {
namespace {

/// All that one run says of one case and profile, or of one case's time.
struct Standing {
  /// What a change quotes from the record that shows it best.
  RecordStore::Handle example;
  /// The run record before its first record.
  const Record* run = nullptr;
  bool timed = false;
  bool judged = false;
  bool inconclusive = false;
  bool failed = false;
  /// Every failure was a known one.
  bool only_known = true;
  /// Those of the first sample that has a threshold.
  SampleLimits limits;
  double nmse = 0;
  /// A digest of those of all samples.
  uint64_t inputs = 0;
};

/// The backend, the case and the profile.
using StandingKey = std::array<std::string_view, 3>;

Record quoted_fields(const Record& record) {
  // A sweep has no reason and no replay line, but its failures do.
  const std::vector<Record> failures = failed_results(record);
  const Record& source = failures.empty() ? record : failures[0];
  Record quoted = Json::object();
  for (const char* key : {"reason", "replay", "microseconds", "spread"}) {
    if (source.contains(key)) quoted[key] = source[key];
  }
  return quoted;
}

/// A record file, folded as it is read.
class Standings {
 public:
  /// `texts` owns the keys, so that both runs share them.
  Standings(const std::string& path, RecordStore& store, std::set<std::string>& texts) {
    const auto kept = [&](const Record& record, const char* key) -> std::string_view {
      return *texts.insert(record.value(key, "")).first;
    };
    read_records(path, [&](const Record& record) {
      const std::string type = record["type"];
      if (type == "run") runs.push_back(record);
      if (record.contains("backend")) backends.insert(kept(record, "backend"));
      if (type == "result" || type == "sweep" || type == "perf")
        note(by_key[{kept(record, "backend"), kept(record, "case"), kept(record, "data")}], record,
             store);
    });
  }

  /// Two runs of one backend each are compared whatever the backends' names.
  const Standing* counterpart(StandingKey key, const Standings& other) const {
    if (backends.size() == 1 && other.backends.size() == 1) key[0] = *backends.begin();
    const auto found = by_key.find(key);
    return found == by_key.end() ? nullptr : &found->second;
  }

  std::deque<Record> runs;
  std::set<std::string_view> backends;
  std::map<StandingKey, Standing> by_key;

 private:
  void note(Standing& standing, const Record& record, RecordStore& store) const {
    auto counts = status_counts(record);
    const bool red = failure_count(record) > 0;
    const bool failed = red || counts["known"] > 0;
    if (standing.run == nullptr || (failed && !standing.failed) || (red && standing.only_known))
      standing.example = store.put(quoted_fields(record));
    if (standing.run == nullptr) standing.run = &runs.back();
    standing.timed = record["type"] == "perf";
    if (standing.timed) return;
    const bool sweep = record["type"] == "sweep";
    standing.failed |= failed;
    standing.only_known &= !red;
    standing.judged |= failed || counts["pass"] > 0;
    standing.inconclusive |= counts["inconclusive"] > 0;
    if (!standing.limits.threshold)
      standing.limits =
          SampleLimits::of(record, parse_seed(runs.back()["seed"].get<std::string>()));
    const Json nmse = sweep ? record["nmse"].at("p50") : record.value("nmse", Json());
    if (nmse.is_number()) standing.nmse = std::max(standing.nmse, nmse.get<double>());
    const std::string inputs = sweep ? "a median" : record.value("inputs", "");
    if (!inputs.empty()) standing.inputs = stream_key(standing.inputs, inputs);
  }
};

/// For the backend of a standing, with its run's --tolerances file if that is still there.
LooseningCheck check_for(const std::string& backend, const Standing& standing) {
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
  if (tolerances_digest(settings) != standing.limits.tolerances) settings.tolerances_text.clear();
  return {traits, settings};
}

std::pair<std::string, std::string> change_in_time(const Record& before, const Record& after) {
  const double old_time = before["microseconds"];
  const double new_time = after["microseconds"];
  const double noise = 1.05 + before.value("spread", 0.0) + after.value("spread", 0.0);
  const char* change = new_time > old_time * noise   ? "slower"
                       : old_time > new_time * noise ? "faster"
                                                     : "";
  return {change, fmt::format("{:.1f} us -> {:.1f} us", old_time, new_time)};
}

/// What changed, and the figures; an empty first string for nothing.
std::pair<std::string, std::string> change_between(const Standing& before, const Standing& after,
                                                   const RecordStore& store) {
  if (after.timed) return change_in_time(store.get(before.example), store.get(after.example));
  if ((after.failed && !before.failed) || (before.only_known && !after.only_known))
    return {"newly fails", store.get(after.example).value("reason", "")};
  // Under the same limits, another sample may well be inconclusive.
  const bool by_chance =
      after.inconclusive && !before.failed && !on_same_sample(before.limits, after.limits);
  if (before.judged && !after.judged && !by_chance)
    return {"no longer judged", store.get(after.example).value("reason", "")};
  if (before.failed && !after.failed) return {"mended", ""};
  // Other inputs alone can move one sample's error a long way.
  const double factor = before.inputs == after.inputs ? 2 : 1000;
  const bool grew = before.judged && after.nmse > factor * before.nmse && after.nmse > 1e-12;
  return {grew ? "error grew" : "", fmt::format("NMSE {:.1e} -> {:.1e}", before.nmse, after.nmse)};
}

}  // namespace

Changes compare_runs(const std::string& before_path, const std::string& after_path,
                     RecordStore& store) {
  std::set<std::string> texts;
  const Standings before(before_path, store, texts);
  const Standings after(after_path, store, texts);
  std::map<std::pair<bool, std::string>, std::vector<RecordStore::Handle>> by_change;
  const auto add = [&](const StandingKey& key, const Standing& about, const std::string& change,
                       const std::string& detail) {
    by_change[{change == "newly fails", change}].push_back(
        store.put({{"type", "change"},
                   {"change", change},
                   {"backend", key[0]},
                   {"case", key[1]},
                   {"data", key[2]},
                   {"reason", detail},
                   {"replay", store.get(about.example).value("replay", "")}}));
  };
  std::map<std::string, LooseningCheck> checks;
  const auto loosening = [&](const StandingKey& key, const Standing& old,
                             const Standing& now) -> Loosening {
    if (!now.limits.threshold) return {};
    const std::string backend(key[0]);
    if (!checks.contains(backend)) checks.emplace(backend, check_for(backend, now));
    return checks.at(backend).loosening(key[1], key[2], old.limits, now.limits);
  };
  size_t shared = 0;
  for (const auto& [key, standing] : after.by_key) {
    if (stop_signal() != 0) throw std::runtime_error(stop_reason());
    const Standing* old = before.counterpart(key, after);
    if (old == nullptr) {
      if (standing.failed) add(key, standing, "newly fails", "it is not in the first run");
      continue;
    }
    ++shared;
    const auto [change, detail] = change_between(*old, standing, store);
    const Loosening looser = loosening(key, *old, standing);
    if (!looser.how.empty()) {
      add(key, standing, "limits loosened", looser.how);
    } else if (looser.needs_same_sample) {
      add(key, standing, "limits changed",
          "only runs with one seed can show whether they are looser");
    }
    if (!change.empty() && (looser.how.empty() || change != "mended"))
      add(key, standing, change, detail);
  }
  require(shared > 0, "the two runs have no case in common");
  for (const auto& [key, standing] : before.by_key) {
    if (standing.judged && after.counterpart(key, before) == nullptr)
      add(key, standing, "no longer judged", "it is not in the second run");
  }
  Changes changes{after.runs[0]["seed"], {}};
  for (const auto& [change, records] : by_change)
    changes.records.insert(changes.records.end(), records.begin(), records.end());
  return changes;
}

}  // namespace test_ops
