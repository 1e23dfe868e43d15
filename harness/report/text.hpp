#pragma once

#include <string>
#include <vector>

#include "harness/json.hpp"

// Records as plain text, for the console and for the formats that quote it.
namespace test_ops {

std::string run_text(const Record& run);
/// The backend, the case and the profile.
std::string title_text(const Record& record);
/// All that is known of a failure, a line each.
std::vector<std::string> failure_lines(const Record& result);
/// One line that names a finding of the summary, and the lines that say when and how it fails.
std::string finding_title(const Json& finding);
std::vector<std::string> finding_lines(const Json& finding);
/// Where in a watched program a result lies.
std::string node_text(const Json& location);
std::string watch_text(const Record& watch);
/// The share of a watched program's nodes that has no verdict.
std::string unjudged_text(const Record& summary);
std::string sweep_text(const Record& sweep);
/// The cases down the side, the backends across.
std::string perf_table(const std::vector<Record>& timings);
/// A device, case, support, fault, rule, fuzz, change or unreadable record; empty for any other.
std::string notice_text(const Record& record);
/// "file:line" of an unreadable record.
std::string unreadable_location(const Record& record);
/// Each of a few unreadable records; many are grouped by their cause.
std::string unreadable_text(const std::vector<Record>& records);
/// What the summary warns of, a line each.
std::vector<std::string> summary_warnings(const Record& summary);
std::string counts_text(const Record& summary);

/// The failed results in a record: itself, or those that a sweep kept.
std::vector<Record> failed_results(const Record& record);

/// The op of a record that has a case.
std::string op_text(const Record& record);

/// How many findings are new, and how many listed; empty if none is listed.
std::string novelty_text(const Json& findings);

}  // namespace test_ops
