#include "harness/records/merge.hpp"

#include "harness/plan/recheck.hpp"
#include "harness/plan/selection.hpp"
#include "harness/records/record_file.hpp"
#include "harness/report/tally.hpp"
#include "harness/search/distribution.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

struct Part {
  std::string path;
  Record run;
  std::vector<Record> records;
  Record summary;
};

/// A file may hold several runs, one after another.
void read_parts(const std::string& path, std::vector<Part>& parts) {
  for (Record& record : read_record_file(path)) {
    if (record["type"] == "run") {
      parts.push_back({path, std::move(record), {}, {}});
    } else if (record["type"] == "summary") {
      parts.back().summary = std::move(record);
    } else {
      parts.back().records.push_back(std::move(record));
    }
  }
}

/// The summary is worked out anew, so an edit of the records could turn a red run green.
void check_summary(const Part& part) {
  Tally tally;
  tally.add(part.run);
  for (const Record& record : part.records) tally.add(record);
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
  const int64_t count = Shard::parse(first.run.value("shard", "1/1")).count;
  std::map<int64_t, std::string> seen;
  for (const Part& part : parts) {
    check_summary(part);
    require(part.run["seed"] == first.run["seed"], "the seeds differ: {} in '{}', {} in '{}'",
            first.run["seed"].dump(), first.path, part.run["seed"].dump(), part.path);
    const Shard shard = Shard::parse(part.run.value("shard", "1/1"));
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

std::vector<Record> interleave(std::vector<Part>& parts, const Record& run) {
  std::map<std::string, size_t> backend_order;
  for (const Json& device : run.at("devices"))
    backend_order.emplace(device.at("backend"), backend_order.size());
  std::map<std::pair<size_t, int64_t>, std::vector<Record>> places;
  std::vector<Record> records;
  for (Part& part : parts) {
    for (Record& record : part.records) {
      if (record["type"] == "unreadable") {
        records.push_back(std::move(record));
        continue;
      }
      auto& place = places[{backend_order[record.value("backend", "")],
                            record.value("position", int64_t{0})}];
      if (record["type"] != "sweep" || place.empty()) {
        place.push_back(std::move(record));
        continue;
      }
      Distribution sum = Distribution::from_record(place[0]);
      sum.add(Distribution::from_record(record));
      sum.write_to(place[0]);
    }
  }
  int rechecks = 0;
  for (auto& [key, place] : places) {
    for (Record& record : place) {
      if (record.contains("recheck") && rechecks++ >= most_rechecks) record.erase("recheck");
      records.push_back(std::move(record));
    }
  }
  return records;
}

}  // namespace

MergedRun merge_runs(const std::vector<std::string>& paths) {
  std::vector<Part> parts;
  for (const std::string& path : paths) read_parts(path, parts);
  check_parts(parts);
  std::ranges::sort(parts, {}, [](const Part& part) {
    return Shard::parse(part.run.value("shard", "1/1")).index;
  });
  MergedRun merged{parts[0].run, {}, parts[0].summary.value("stopped", "")};
  merged.run.erase("shard");
  for (const Part& part : parts) merged.seconds += part.summary.value("seconds", 0.0);
  merged.records = parts.size() == 1 ? std::move(parts[0].records) : interleave(parts, merged.run);
  return merged;
}

}  // namespace test_ops
