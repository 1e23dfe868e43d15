#include "harness/records/record_file.hpp"

#include <sstream>

#include "harness/files.hpp"
#include "harness/workers/task.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

void check_record(const Record& record) {
  const auto needs = [&](std::initializer_list<const char*> keys, bool (Json::*is_right)() const) {
    for (const char* key : keys)
      require(record.contains(key) && (record[key].*is_right)(), "the record lacks a valid '{}'",
              key);
  };
  require(record.is_object(), "not a whole JSON record; the file may be cut off");
  needs({"type"}, &Json::is_string);
  const Json& type = record["type"];
  if (type == "run") {
    needs({"schema"}, &Json::is_number);
    require(record["schema"] <= record_schema, "schema {} needs a newer test-ops",
            record["schema"].dump());
    needs({"seed"}, &Json::is_string);
  }
  if (type == "result" || type == "sweep" || type == "perf" || type == "support")
    needs({"backend", "case"}, &Json::is_string);
  if (type == "result" || type == "sweep") needs({"data"}, &Json::is_string);
  if (type == "result") {
    needs({"status"}, &Json::is_string);
    needs({"sample"}, &Json::is_number_unsigned);
    status_named(record["status"].get<std::string>());
  }
  if (type == "sweep") needs({"nmse", "counts", "histograms"}, &Json::is_object);
  if (type == "perf") needs({"microseconds"}, &Json::is_number);
  if (type == "unreadable") needs({"file", "text", "cause"}, &Json::is_string);
  for (const Json& count : record.value("counts", Json::object()))
    require(count.is_number_unsigned(), "the record lacks a valid 'counts'");
}

Record parse_record(const std::string& line) {
  // Copying and printing JSON recurse, so a deep record would overflow the stack.
  constexpr int deepest = 64;
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    require(depth <= deepest, "the record is nested more than {} deep", +deepest);
    return true;
  };
  Record record = Record::parse(line, limit_depth, false);
  check_record(record);
  return record;
}

/// A file may hold several runs, one after another.
void require_whole_runs(const std::vector<Record>& records, const std::string& path) {
  const auto is_boundary = [](const Record& record) {
    return record["type"] == "run" || record["type"] == "summary";
  };
  for (auto run = records.begin(); run != records.end();) {
    require((*run)["type"] == "run", "'{}' has records after its summary", path);
    const auto summary = std::find_if(run + 1, records.end(), is_boundary);
    require(summary != records.end() && (*summary)["type"] == "summary",
            "'{}' is cut off: its run has no summary", path);
    const int64_t count = summary - run - 1;
    require(summary->value("records", count) == count,
            "'{}' has {} records, and its summary counts {}", path, count,
            summary->value("records", count));
    run = summary + 1;
  }
}

}  // namespace

std::vector<Record> read_record_file(const std::string& path) {
  std::istringstream lines(read_text_file(path));
  std::vector<Record> records;
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    if (trimmed(line).empty()) continue;
    records.push_back(
        at_place(fmt::format("{}:{}", path, number), [&] { return parse_record(line); }));
  }
  require(!records.empty() && records[0]["type"] == "run",
          "'{}' does not begin with a run record; write it with --output jsonl", path);
  require_whole_runs(records, path);
  return records;
}

}  // namespace test_ops
