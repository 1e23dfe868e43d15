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

/// With `verbose`, a line for each result; without, the findings.
std::unique_ptr<Report> console_report(OutputFile& out, bool verbose);
std::unique_ptr<Report> jsonl_report(OutputFile& out);
std::unique_ptr<Report> junit_report(OutputFile& out);
std::unique_ptr<Report> csv_report(OutputFile& out);
std::unique_ptr<Report> sql_report(OutputFile& out);
std::unique_ptr<Report> peer_csv_report(OutputFile& out);
std::unique_ptr<Report> peer_sql_report(OutputFile& out);
std::unique_ptr<Report> markdown_report(OutputFile& out);
std::unique_ptr<Report> html_report(OutputFile& out);

}  // namespace test_ops
