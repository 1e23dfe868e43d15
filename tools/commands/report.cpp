#include "harness/records/merge.hpp"
#include "tools/commands/commands.hpp"

namespace test_ops {

int report_command(const Options& options) {
  options.reports.check();
  MergedRun merged = merge_runs(options.record_files);
  Reports reports(options.reports, merged.run, 0);
  for (Record& record : merged.records) reports.add(std::move(record));
  reports.stop(merged.stopped);
  return reports.finish(merged.seconds);
}

}  // namespace test_ops
