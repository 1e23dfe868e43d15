#include "harness/records/compare.hpp"

#include "ops/require.hpp"
#include "tools/commands/commands.hpp"
#include "tools/run_record.hpp"

namespace test_ops {

int compare_command(const Options& options) {
  options.reports.check();
  require(options.record_files.size() == 2,
          "compare takes two files: the earlier run, then the later one");
  RecordStore store;
  const Changes changes = compare_runs(options.record_files[0], options.record_files[1], store);
  Record run = new_run_record(options, 0);
  run["seed"] = changes.seed;
  Reports reports(options.reports, run, 0);
  for (const RecordStore::Handle change : changes.records) reports.add(store.get(change));
  return reports.finish();
}

}  // namespace test_ops
