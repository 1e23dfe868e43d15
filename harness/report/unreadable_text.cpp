#include <fmt/format.h>

#include <map>

#include "harness/report/text.hpp"
#include "ops/plural.hpp"

namespace test_ops {
namespace {

constexpr size_t most_unreadable_shown = 20;

/// The lines with one cause.
struct CauseGroup {
  const Record* first = nullptr;
  int64_t lines = 0;
};

/// A whole log of test-backend-ops has a hundred ops that we lack, so they share one entry.
std::string unknown_ops_text(const std::map<std::string, CauseGroup>& ops) {
  constexpr size_t most_ops = 200;
  std::vector<std::string> names;
  for (const auto& [op, group] : ops) {
    if (names.size() < most_ops) names.push_back(fmt::format("{} ({})", op, group.lines));
  }
  if (ops.size() > most_ops) names.push_back(fmt::format("and {} more", ops.size() - most_ops));
  return fmt::format("unreadable  ops that test-ops lacks, with their lines: {}\n",
                     fmt::join(names, ", "));
}

}  // namespace

std::string unreadable_location(const Record& record) {
  const int64_t line = record.value("line", int64_t{0});
  return record.value("file", "") + (line > 0 ? fmt::format(":{}", line) : "");
}

std::string unreadable_text(const std::vector<Record>& records) {
  std::string text;
  if (records.size() <= most_unreadable_shown) {
    for (const Record& record : records) text += notice_text(record);
    return text;
  }
  std::map<std::string, CauseGroup> ops;
  std::map<std::string, CauseGroup> causes;
  for (const Record& record : records) {
    const std::string cause = record.value("cause", "");
    CauseGroup& group =
        cause.starts_with("unknown op") ? ops[record.value("op", "")] : causes[cause];
    if (group.lines++ == 0) group.first = &record;
  }
  if (!ops.empty()) text += unknown_ops_text(ops);
  size_t shown = 0;
  for (const auto& [cause, group] : causes) {
    if (shown++ == most_unreadable_shown) {
      return text + fmt::format("unreadable  the records have {}\n",
                                counted(causes.size() - most_unreadable_shown, "more cause"));
    }
    text += notice_text(*group.first);
    if (group.lines > 1)
      text += fmt::format("      and {} more with this cause\n", group.lines - 1);
  }
  return text;
}

}  // namespace test_ops
