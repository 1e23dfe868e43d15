#include "harness/report/table_row.hpp"

#include <fmt/format.h>

#include <array>

#include "harness/report/tally.hpp"
#include "harness/report/text.hpp"

namespace test_ops {
namespace {

/// Only for a run of which the other rows do not tell enough.
Json summary_row(const Record& run, const Record& summary) {
  if (!is_incomplete(summary) && !summary.contains("unjudged_nodes")) return {};
  return {{"test_time", run.value("started", "")},
          {"test_mode", run.value("command", "test")},
          {"passed", 0},
          {"error_message", fmt::format("{}", fmt::join(summary_warnings(summary), "; "))},
          {"record", "summary"},
          {"status", is_incomplete(summary) ? "fail" : "skipped"},
          {"seed", run["seed"]}};
}

}  // namespace

std::span<const Column> table_columns() {
  static constexpr auto columns = std::to_array<Column>({
      {"test_time", "TEXT", false},
      {"build_commit", "TEXT", false},
      {"backend_name", "TEXT", true},
      {"op_name", "TEXT", true},
      {"op_params", "TEXT", true},
      {"test_mode", "TEXT", true},
      {"supported", "INTEGER", true},
      {"passed", "INTEGER", false},
      {"error_message", "TEXT", true},
      {"time_us", "REAL", false},
      {"flops", "REAL", false},
      {"bandwidth_gb_s", "REAL", false},
      {"memory_kb", "INTEGER", false},
      {"n_runs", "INTEGER", false},
      {"device_description", "TEXT", false},
      {"backend_reg_name", "TEXT", true},
      {"record", "TEXT", true},
      {"status", "TEXT", true},
      {"kind", "TEXT", true},
      {"data", "TEXT", true},
      {"seed", "TEXT", true},
      {"sample", "INTEGER", true},
      {"samples", "INTEGER", true},
      {"nmse", "REAL", true},
      {"threshold", "REAL", true},
      {"contract", "TEXT", true},
      {"inputs", "TEXT", true},
      {"microseconds", "REAL", true},
      {"replay", "TEXT", true},
  });
  return columns;
}

std::span<const Column> peer_columns() {
  const auto all = table_columns();
  return {all.begin(), std::ranges::find(all, "record", &Column::name)};
}

Json table_row(const Record& run, const Record& record) {
  if (record["type"] == "summary") return summary_row(run, record);
  if (!record.contains("case") && record["type"] != "fault") return {};
  const auto counts = status_counts(record);
  const auto has = [&](const char* status) {
    return counts.contains(status) && counts.at(status) > 0;
  };
  const bool failed = failure_count(record) > 0;
  const bool passed = !failed && (has("pass") || record["type"] == "perf");
  Json row = {{"test_time", run.value("started", "")},
              {"backend_name", record.value("backend", record.value("fault", ""))},
              {"op_name", op_text(record)},
              {"op_params", record.value("params", "")},
              {"test_mode", run.value("command", "test")},
              {"supported", has("unsupported") ? 0 : 1},
              {"passed", passed ? 1 : 0},
              {"error_message", record.value("reason", "")},
              {"record", record["type"]},
              {"status", record.value("status", record.value("change", failed   ? "fail"
                                                                       : passed ? "pass"
                                                                                : ""))},
              {"seed", run["seed"]}};
  for (const Json& device : run.value("devices", Json::array())) {
    if (device.at("backend") != row["backend_name"]) continue;
    row["device_description"] = device.value("description", "");
    row["backend_reg_name"] = device.value("family", "");
    row["build_commit"] = device.value("details", Json::object()).value("version", "");
  }
  // A sweep is represented by its worst sample.
  const Json sample = record["type"] == "sweep" ? record.at("worst") : record;
  for (const char* key : {"sample", "nmse", "threshold", "replay"}) {
    if (sample.contains(key)) row[key] = sample[key];
  }
  for (const char* key :
       {"kind", "data", "samples", "contract", "inputs", "microseconds", "flops"}) {
    if (record.contains(key)) row[key] = record[key];
  }
  if (record["type"] == "perf") {
    row.update({{"time_us", record["microseconds"]},
                {"bandwidth_gb_s", record.value("gb_per_s", 0.0)},
                {"memory_kb", static_cast<int64_t>(record.value("bytes", 0.0) / 1024)},
                {"n_runs", record.value("runs", 0)}});
  }
  return row;
}

}  // namespace test_ops
