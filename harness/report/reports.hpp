#pragma once

#include <functional>
#include <list>
#include <vector>

#include "harness/findings/findings.hpp"
#include "harness/report/report.hpp"
#include "harness/report/tally.hpp"
#include "harness/stop.hpp"

namespace test_ops {

struct ReportOptions {
  std::string output = "console";
  std::vector<std::string> files;
  bool verbose = false;
  /// Leaves standard output to a watched program.
  bool to_standard_error = false;

  /// Throws std::invalid_argument. It touches no file.
  void check() const;
};

/// All the reports of one run.
class Reports {
 public:
  Reports(const ReportOptions& options, const Record& run, int64_t planned_samples);

  void add(Record record);
  /// Without a planned cost, progress is by the count of samples.
  void plan_cost(double cost) { planned_cost_ = cost; }
  void advance(int64_t samples, double cost = 0);
  int64_t failures() const { return tally_.failures(); }

  /// Notes why the run ends early. Returns false, for a TaskSink to return.
  bool stop(std::string reason);
  bool stopped() const { return !stopped_.empty() || !stop_reason().empty(); }

  /// Writes the summary, and returns the exit status.
  int finish(std::optional<double> seconds = std::nullopt);

 private:
  /// Calls `action` on each report, and drops one that cannot be written.
  void to_each(const std::function<void(Report&)>& action);
  void write(const Record& record);

  std::list<OutputFile> files_;
  std::vector<std::unique_ptr<Report>> reports_;
  Tally tally_;
  Findings findings_;
  Stopwatch clock_;
  std::string stopped_;
  /// The first write that failed. The other reports are finished before it is thrown.
  std::string write_error_;
  int64_t planned_;
  int64_t done_ = 0;
  double planned_cost_ = 0;
  double done_cost_ = 0;
};

/// Valid UTF-8 with no control character but tab and newline, and nothing that XML forbids, so that
/// no backend's text can steer a terminal or break a report.
std::string printable(const std::string& text);

/// Writes a line to standard error, and goes on even if that is closed.
void warn(const std::string& text);

}  // namespace test_ops
