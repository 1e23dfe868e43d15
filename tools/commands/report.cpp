#include "harness/records/merge.hpp"
#include "tools/commands/commands.hpp"

namespace test_ops {

int report_command(const Options& options) {
  options.reports.check();
  const MergedRun merged(options.record_files);
  Reports reports(options.reports, merged.run, 0);
  merged.for_each_record([&](Record record) { reports.add(std::move(record)); });
  reports.stop(merged.stopped);
  return reports.finish(merged.seconds);
}

}  // namespace test_ops
