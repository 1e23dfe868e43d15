#include "harness/merge.hpp"

#include "harness/distribution.hpp"
#include "harness/recheck.hpp"
#include "harness/record_file.hpp"
#include "harness/selection.hpp"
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

void check_parts(const std::vector<Part>& parts) {
  const Part& first = parts.front();
  const int64_t count = Shard::parse(first.run.value("shard", "1/1")).count;
  std::map<int64_t, std::string> seen;
  for (const Part& part : parts) {
    require(part.summary.is_object(), "'{}' is cut off: its run has no summary", part.path);
    require(part.summary.value("records", part.records.size()) == part.records.size(),
            "'{}' has {} records, and its summary counts {}", part.path, part.records.size(),
            part.summary.value("records", 0));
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
}

std::vector<Record> interleave(std::vector<Part>& parts, const Record& run) {
  std::map<std::string, size_t> backend_order;
  for (const Json& device : run.at("devices"))
    backend_order.emplace(device.at("backend"), backend_order.size());
  std::map<std::pair<size_t, int64_t>, std::vector<Record>> places;
  for (Part& part : parts) {
    for (Record& record : part.records) {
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
  std::vector<Record> records;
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
