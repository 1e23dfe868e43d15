#include <fmt/format.h>

#include <sstream>

#include "harness/report/report.hpp"
#include "harness/report/tally.hpp"
#include "harness/report/text.hpp"

namespace test_ops {
namespace {

std::string markdown_text(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (std::string_view("\\`*_[]<>|&#~$!@").find(letter) != std::string_view::npos) result += '\\';
    result += letter == '\n' ? ' ' : letter;
  }
  return result;
}

/// Indented, since text could close a fence.
std::string code_block(const std::string& text) {
  std::istringstream lines(text);
  std::string block;
  for (std::string line; std::getline(lines, line);) block += "    " + line + "\n";
  return block + "\n";
}

class MarkdownReport final : public Report {
 public:
  explicit MarkdownReport(OutputFile& out) : out_(out) {}

  void add(const Record& record) override {
    if (record["type"] == "summary") return finish(record);
    if (record["type"] == "unreadable") return unreadable_.push_back(record);
    for (const auto& [status, count] : status_counts(record))
      table_[{record.value("backend", ""), op_text(record)}][status] += count;
    if (record["type"] == "perf") timings_.push_back(record);
    if (record["type"] != "support")
      add_detail(record["type"] == "sweep" ? sweep_text(record) + "\n" : notice_text(record),
                 details_);
    if (record["type"] == "result") return;
    for (const Record& failure : failed_results(record)) add_failure("", failure);
  }

 private:
  void add_failure(const std::string& lead, const Record& failure) {
    add_detail(fmt::format("{}{}\n  {}\n\n", lead, title_text(failure),
                           fmt::join(failure_lines(failure), "\n  ")),
               failures_);
  }

  void add_detail(const std::string& text, std::string& section) {
    // GitHub drops a job summary of more than 1 MiB.
    constexpr size_t longest_section = 300'000;
    if (section.size() < longest_section) {
      section += text;
    } else {
      left_out_ += !text.empty();
    }
  }

  void finish(const Record& summary) {
    std::string text =
        fmt::format("## test-ops: {}\n\n{}\n\n",
                    summary["exit"] == exit_passed ? "passed" : "FAILED", counts_text(summary));
    for (const std::string& warning : summary_warnings(summary))
      text += fmt::format("> {}\n\n", markdown_text(warning));
    text +=
        "| backend | op | passed | failed | known | unsupported | skipped | inconclusive "
        "|\n|---|---|--:|--:|--:|--:|--:|--:|\n";
    for (auto& [key, counts] : table_) {
      text += fmt::format("| {} | {} | {} | {} | {} | {} | {} | {} |\n", markdown_text(key.first),
                          markdown_text(key.second), counts["pass"],
                          counts["fail"] + counts["crash"] + counts["timeout"], counts["known"],
                          counts["unsupported"], counts["skipped"], counts["inconclusive"]);
    }
    for (const Json& finding : summary.value("findings", Json::array())) {
      std::vector<std::string> lines = finding_lines(finding);
      lines.insert(lines.begin(), finding_title(finding));
      add_failure(fmt::format("{}\n", fmt::join(lines, "\n  ")), finding.at("example"));
    }
    details_ += perf_table(timings_);
    if (!details_.empty()) text += "\n### Details\n\n" + code_block(details_);
    if (!unreadable_.empty())
      text += "\n### Unreadable cases\n\n" + code_block(unreadable_text(unreadable_));
    if (!failures_.empty()) text += "\n### Failures\n\n" + code_block(failures_);
    if (left_out_ > 0) text += fmt::format("{} more are in the records.\n", left_out_);
    out_.write(text);
    out_.flush();
  }

  OutputFile& out_;
  std::map<std::pair<std::string, std::string>, std::map<std::string, int64_t>> table_;
  std::vector<Record> timings_;
  std::vector<Record> unreadable_;
  std::string details_;
  std::string failures_;
  int64_t left_out_ = 0;
};

}  // namespace

std::unique_ptr<Report> markdown_report(OutputFile& out) {
  return std::make_unique<MarkdownReport>(out);
}

}  // namespace test_ops
