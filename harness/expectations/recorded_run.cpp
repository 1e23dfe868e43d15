#include "harness/expectations/recorded_run.hpp"

#include "harness/records/record_file.hpp"
#include "harness/report/tally.hpp"
#include "harness/report/text.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

std::string unfinished_part(const Record& record) {
  if (record["type"] == "unreadable" && !record.value("skipped", false))
    return "could not read some cases";
  if (record["type"] != "summary") return {};
  if (record.contains("stopped"))
    return fmt::format("stopped early ({})", record["stopped"].get<std::string>());
  const Json untested = record.value("untested", Json::object());
  return untested.empty() ? "" : "tested nothing on " + untested.begin().key();
}

}  // namespace

RecordedRun::RecordedRun(std::string file) : path(std::move(file)) {
  read_records(path, [&](const Record& record) {
    if (run.is_null()) run = record;
    require(record["type"] != "run" || record["seed"] == run["seed"],
            "'{}' holds runs with different seeds", path);
    history.add(record);
    for (Record& failure : failed_results(record)) failures.push_back(std::move(failure));
    if (status_counts(record)["known"] > 0)
      known.emplace(record.value("case", ""), record.value("data", ""));
    if (failure_count(record) > 0)
      failed.emplace(record.value("case", ""), record.value("data", ""));
    if (const std::string part = unfinished_part(record); unfinished.empty() && !part.empty())
      unfinished = fmt::format("the run in '{}' {}, so only a whole run can pass", path, part);
  });
}

}  // namespace test_ops
