#include "harness/record_file.hpp"

#include <sstream>

#include "harness/files.hpp"
#include "harness/task.hpp"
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
}

}  // namespace

std::vector<Record> read_record_file(const std::string& path) {
  std::istringstream lines(read_text_file(path));
  std::vector<Record> records;
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    if (trimmed(line).empty()) continue;
    records.push_back(Record::parse(line, nullptr, false));
    at_place(fmt::format("{}:{}", path, number), [&] { check_record(records.back()); });
  }
  require(!records.empty() && records[0]["type"] == "run",
          "'{}' does not begin with a run record; write it with --output jsonl", path);
  return records;
}

}  // namespace test_ops
