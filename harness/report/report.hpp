#pragma once

#include <memory>

#include "harness/files.hpp"
#include "harness/json.hpp"

namespace test_ops {

/// A view of a run's records. The first is the run record, and the last the summary.
class Report {
 public:
  virtual ~Report() = default;
  virtual void add(const Record& record) = 0;
  /// Samples, and the share of the work that they stand for.
  virtual void progress(int64_t /*done*/, int64_t /*total*/, double /*share*/) {}
};

/// What the console shows. A short run gets every result, unless many of them fail.
enum class Detail { findings, short_run, every_result };

std::unique_ptr<Report> console_report(OutputFile& out, Detail detail);
std::unique_ptr<Report> jsonl_report(OutputFile& out);
std::unique_ptr<Report> junit_report(OutputFile& out);
std::unique_ptr<Report> csv_report(OutputFile& out);
std::unique_ptr<Report> sql_report(OutputFile& out);
std::unique_ptr<Report> peer_csv_report(OutputFile& out);
std::unique_ptr<Report> peer_sql_report(OutputFile& out);
std::unique_ptr<Report> markdown_report(OutputFile& out);
std::unique_ptr<Report> html_report(OutputFile& out);

}  // namespace test_ops
