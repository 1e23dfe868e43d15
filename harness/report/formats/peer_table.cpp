// CSV and SQL with the columns and the values of test-backend-ops, for llama.cpp's scripts.

#include <fmt/format.h>

#include <map>

#include "harness/report/formats/quoting.hpp"
#include "harness/report/report.hpp"
#include "harness/report/table_row.hpp"
#include "harness/report/tally.hpp"
#include "harness/report/text.hpp"

namespace test_ops {
namespace {

/// All that a run says of one case on one backend.
struct CaseOutcomes {
  std::string backend;
  std::string op;
  std::string parameters;
  std::map<std::string, int64_t> counts{};
  Json timing = Json::object();

  bool has(const char* status) const { return counts.contains(status) && counts.at(status) > 0; }
  /// To test-backend-ops, a known failure is a failure.
  bool failed() const { return has("fail") || has("crash") || has("timeout") || has("known"); }
};

/// "CUDA0" for "ggml:CUDA0,weights=compute". Other backends keep their names.
std::string ggml_name(const std::string& name) {
  constexpr std::string_view prefix = "ggml:";
  return name.starts_with(prefix) ? name.substr(0, name.find(',')).substr(prefix.size()) : name;
}

/// From a version such as "0.21.0 (d99724f2)".
std::string ggml_commit(const Json& device) {
  const std::string version = device.value("details", Json::object()).value("version", "");
  const size_t open = version.rfind('(');
  return open == std::string::npos ? "unknown"
                                   : version.substr(open + 1, version.size() - open - 2);
}

std::string peer_message(const CaseOutcomes& outcomes) {
  if (outcomes.failed()) return "test failed";
  if (outcomes.has("pass")) return "";
  if (outcomes.has("unsupported")) return "not supported";
  return outcomes.has("skipped") ? "skipped" : "inconclusive";
}

std::map<std::string_view, std::string> peer_row(const Record& run, const CaseOutcomes& outcomes) {
  const std::string command = run.value("command", "test");
  const bool asked = command == "support";
  const std::string message = peer_message(outcomes);
  const bool supported = asked ? message.empty() : message != "not supported";
  Json device = Json::object();
  for (const Json& one : run.value("devices", Json::array())) {
    if (one.at("backend") == outcomes.backend) device = one;
  }
  const auto timed = [&](const char* key) { return outcomes.timing.value(key, 0.0); };
  // It gives a bandwidth only where it counts no operations, and in GiB/s.
  const double bandwidth = timed("flops") > 0 ? 0 : timed("gb_per_s") * 1e9 / (1 << 30);
  return {{"test_time", run.value("started", "")},
          {"build_commit", ggml_commit(device)},
          {"backend_name", ggml_name(outcomes.backend)},
          {"op_name", outcomes.op},
          {"op_params", outcomes.parameters},
          {"test_mode", asked || command == "perf" ? command : "test"},
          {"supported", supported ? "1" : "0"},
          {"passed", message.empty() ? "1" : "0"},
          {"error_message", !asked      ? message
                            : supported ? "yes"
                                        : "no"},
          {"time_us", fmt::format("{:f}", timed("microseconds"))},
          {"flops", fmt::format("{:f}", timed("flops"))},
          {"bandwidth_gb_s", fmt::format("{:f}", bandwidth)},
          {"memory_kb", fmt::format("{:.0f}", std::floor(timed("bytes") / 1024))},
          {"n_runs", fmt::format("{:.0f}", timed("runs"))},
          {"device_description", asked ? device.value("description", "") : ""},
          {"backend_reg_name", asked ? ggml_name(device.value("family", "")) : ""}};
}

/// A case has one row for all its samples, so the rows are written at the end.
class PeerTable final : public Report {
 public:
  PeerTable(OutputFile& out, bool sql) : out_(out), sql_(sql) {}

  void add(const Record& record) override {
    if (record["type"] == "run") run_ = record;
    if (record["type"] == "summary") return finish();
    const auto counts = status_counts(record);
    if (!record.contains("params") || (counts.empty() && record["type"] != "perf")) return;
    const std::string backend = record.at("backend");
    const auto [entry, added] =
        rows_by_case_.try_emplace({backend, record.at("case")}, cases_.size());
    if (added) cases_.push_back({backend, op_text(record), record["params"]});
    CaseOutcomes& outcomes = cases_[entry->second];
    for (const auto& [status, count] : counts) outcomes.counts[status] += count;
    if (record["type"] == "perf") outcomes.timing = record;
  }

 private:
  template <typename Cell>
  std::string joined(std::string_view separator, Cell cell) const {
    std::vector<std::string> cells;
    for (const Column& column : peer_columns()) {
      if (sql_ || column.in_csv) cells.push_back(cell(column));
    }
    return fmt::format("{}", fmt::join(cells, separator));
  }

  void write_csv() {
    out_.write(joined(",", [](const Column& column) { return csv_text(column.name); }) + "\n");
    for (const CaseOutcomes& outcomes : cases_) {
      const auto row = peer_row(run_, outcomes);
      out_.write(joined(",", [&](const Column& column) { return csv_text(row.at(column.name)); }) +
                 "\n");
    }
  }

  void write_sql() {
    const auto declared = [](const Column& column) {
      return fmt::format("{} {}", column.name, column.sql_type);
    };
    out_.write(fmt::format("CREATE TABLE IF NOT EXISTS test_backend_ops (\n  {}\n);\n\n",
                           joined(",\n  ", declared)));
    const std::string names =
        joined(", ", [](const Column& column) { return std::string(column.name); });
    for (const CaseOutcomes& outcomes : cases_) {
      const auto row = peer_row(run_, outcomes);
      const auto value = [&](const Column& column) { return enclosed(row.at(column.name), '\''); };
      out_.write(fmt::format("INSERT INTO test_backend_ops ({}) VALUES ({});\n", names,
                             joined(", ", value)));
    }
  }

  void finish() {
    sql_ ? write_sql() : write_csv();
    out_.flush();
  }

  OutputFile& out_;
  bool sql_;
  Record run_;
  std::vector<CaseOutcomes> cases_;
  std::map<std::pair<std::string, std::string>, size_t> rows_by_case_;
};

}  // namespace

std::unique_ptr<Report> peer_csv_report(OutputFile& out) {
  return std::make_unique<PeerTable>(out, false);
}

std::unique_ptr<Report> peer_sql_report(OutputFile& out) {
  return std::make_unique<PeerTable>(out, true);
}

}  // namespace test_ops
