#include "harness/records/merge.hpp"

#include "harness/plan/recheck.hpp"
#include "harness/plan/selection/selection.hpp"
#include "harness/records/record_file.hpp"
#include "harness/report/tally.hpp"
#include "harness/search/distribution.hpp"
#include "harness/stop.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

struct Part {
  std::string path;
  Record run;
  Shard shard;
  Record summary{};
};

/// The summary is worked out anew, so an edit of the records could turn a red run green.
void check_summary(const Part& part, const Tally& tally) {
  const Record now = tally.summary(part.summary.value("stopped", ""));
  require(tally.failures() >= part.summary.value("failed", int64_t{0}) &&
              (now["exit"] != exit_passed || part.summary.value("exit", 0) == exit_passed),
          "'{}' was edited: its summary has failures that its records lack", part.path);
}

/// What a shard tested, by the names that a complaint uses. Paths may differ between shards.
std::map<std::string, Json> tested_by(const Record& run) {
  std::map<std::string, Json> facts = {{"the version of test-ops", run.value("version", "")}};
  for (const Json& device : run.value("devices", Json::array())) {
    const std::string backend = device.at("backend");
    Json all = device.value("details", Json::object());
    all.update(device);
    for (const char* key : {"family", "description", "features", "version", "digest"}) {
      if (all.contains(key)) facts[fmt::format("the {} of {}", key, backend)] = all[key];
    }
  }
  Json& variables = facts["the GGML_* environment"] = Json::object();
  const Json environment = run.value("environment", Json::object());
  for (const auto& [name, value] : environment.items()) {
    // Shards on one machine pick their devices with such a variable.
    if (name.find("DEVICE") == std::string::npos) variables[name] = value;
  }
  return facts;
}

/// Older records lack some facts, so each is held against the first shard that has it.
void check_same_subject(const std::vector<Part>& parts) {
  std::map<std::string, std::pair<Json, std::string>> seen;
  for (const Part& part : parts) {
    for (const auto& [what, value] : tested_by(part.run)) {
      const auto& [first, path] = seen.try_emplace(what, value, part.path).first->second;
      require(first == value,
              "the shards tested different builds or devices: {} is {} in '{}', and {} in '{}'",
              what, first.dump(), path, value.dump(), part.path);
    }
  }
}

void check_parts(const std::vector<Part>& parts) {
  const Part& first = parts.front();
  const int64_t count = first.shard.count;
  std::map<int64_t, std::string> seen;
  for (const Part& part : parts) {
    require(part.run["seed"] == first.run["seed"], "the seeds differ: {} in '{}', {} in '{}'",
            first.run["seed"].dump(), first.path, part.run["seed"].dump(), part.path);
    const Shard shard = part.shard;
    require(shard.count == count, "'{}' is one of {} shards, and '{}' one of {}", first.path, count,
            part.path, shard.count);
    require(count == 1 || !part.summary.contains("stopped"), "the shard in '{}' is cut off: {}",
            part.path, part.summary.value("stopped", ""));
    require(part.run.value("plan", "") == first.run.value("plan", ""),
            "'{}' and '{}' are not shards of one run: their commands, options, backends or cases "
            "differ",
            first.path, part.path);
    const auto [other, added] = seen.emplace(shard.index, part.path);
    require(added, "shard {}/{} is repeated, in '{}' and '{}'", shard.index + 1, count,
            other->second, part.path);
  }
  for (int64_t index = 0; index < count; ++index)
    require(seen.contains(index), "shard {}/{} is missing", index + 1, count);
  check_same_subject(parts);
}

/// Unreadable cases come before those of any backend.
std::pair<int64_t, int64_t> order_in_whole_run(const Record& run, const Record& record) {
  if (record["type"] == "unreadable" || !run.contains("devices")) return {-1, 0};
  const Json& devices = run["devices"];
  const std::string backend = record.value("backend", "");
  const auto device = std::find_if(devices.begin(), devices.end(), [&](const Json& one) {
    return one.value("backend", "") == backend;
  });
  return {std::distance(devices.begin(), device), record.value("position", int64_t{0})};
}

}  // namespace

MergedRun::MergedRun(const std::vector<std::string>& paths) {
  std::vector<Part> parts;
  Tally tally;
  for (const std::string& path : paths) {
    read_records(path, [&](Record& record) {
      if (record["type"] == "summary") {
        parts.back().summary = std::move(record);
        return check_summary(parts.back(), std::exchange(tally, {}));
      }
      tally.add(record);
      if (record["type"] == "run")
        return parts.push_back({path, record, Shard::parse(record.value("shard", "1/1"))});
      entries_.push_back({order_in_whole_run(parts.back().run, record), parts.back().shard.index,
                          store_.put(record)});
    });
  }
  check_parts(parts);
  std::ranges::sort(parts, {}, [](const Part& part) { return part.shard.index; });
  run = parts[0].run;
  run.erase("shard");
  stopped = parts[0].summary.value("stopped", "");
  for (const Part& part : parts) seconds += part.summary.value("seconds", 0.0);
  is_sharded_ = parts.size() > 1;
  if (!is_sharded_) return;
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::tuple(entry.order, entry.shard, entry.record.offset);
  });
}

void MergedRun::for_each_record(const std::function<void(Record)>& take) const {
  int rechecks = 0;
  for (auto entry = entries_.begin(); entry != entries_.end() && stop_signal() == 0;) {
    const auto order = entry->order;
    Record record = store_.get((entry++)->record);
    // Each shard has some of a sweep's samples.
    while (is_sharded_ && record["type"] == "sweep" && entry != entries_.end() &&
           entry->order == order) {
      Distribution sum = Distribution::from_record(record);
      sum.add(Distribution::from_record(store_.get((entry++)->record)));
      sum.write_to(record);
    }
    if (is_sharded_ && record.contains("recheck") && rechecks++ >= most_rechecks)
      record.erase("recheck");
    take(std::move(record));
  }
}

}  // namespace test_ops
