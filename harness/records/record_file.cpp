#include "harness/records/record_file.hpp"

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

Record parse_record(std::string_view line) {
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

}  // namespace

void read_records(const std::string& path, const std::function<void(Record&)>& take) {
  const auto require_run = [&](bool has_one) {
    require(has_one, "'{}' does not begin with a run record; write it with --output jsonl", path);
  };
  // A file may hold several runs, one after another.
  bool has_run = false;
  bool in_run = false;
  const auto require_summary = [&] {
    require(!in_run, "'{}' is cut off: its run has no summary", path);
  };
  int64_t count = 0;
  int64_t number = 0;
  read_lines(path, [&](std::string_view line) {
    ++number;
    if (trimmed(line).empty()) return;
    Record record =
        with_context(fmt::format("{}:{}", path, number), [&] { return parse_record(line); });
    if (record["type"] == "run") {
      require_summary();
      has_run = in_run = true;
      count = 0;
      return take(record);
    }
    require_run(has_run);
    require(in_run, "'{}' has records after its summary", path);
    if (record["type"] == "summary") {
      require(record.value("records", count) == count,
              "'{}' has {} records, and its summary counts {}", path, count,
              record.value("records", count));
      in_run = false;
    }
    ++count;
    take(record);
  });
  require_run(has_run);
  require_summary();
}

}  // namespace test_ops
