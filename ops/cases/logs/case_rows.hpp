#pragma once

#include "ops/cases/logs/case_log.hpp"

// Tables, where a case's op and its parameters are in cells of their own: CSV with any separator
// and any order of columns, SQL, and Markdown's and HTML's tables.
namespace test_ops {

/// Moves the rest of each wrapped row of quoted cells up to the line where the row starts.
void unwrap_rows(std::vector<std::string>& lines);

/// Parameters that have lost their op are found too, with an empty `op`.
std::vector<LoggedCase> cases_in_row(std::string_view row, size_t line);

}  // namespace test_ops
