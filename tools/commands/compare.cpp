#include "harness/records/compare.hpp"

#include "harness/records/record_file.hpp"
#include "ops/require.hpp"
#include "tools/commands/commands.hpp"
#include "tools/run_record.hpp"

namespace test_ops {

int compare_command(const Options& options) {
  options.reports.check();
  require(options.record_files.size() == 2,
          "compare takes two files: the earlier run, then the later one");
  const std::vector<Record> before = read_record_file(options.record_files[0]);
  const std::vector<Record> after = read_record_file(options.record_files[1]);
  std::vector<Record> changes = compare_runs(before, after);
  Record run = new_run_record(options, 0);
  run["seed"] = after[0]["seed"];
  Reports reports(options.reports, run, 0);
  for (Record& change : changes) reports.add(std::move(change));
  return reports.finish();
}

}  // namespace test_ops
