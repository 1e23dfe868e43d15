#include "harness/report/reports.hpp"

#include <filesystem>

#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

const std::vector<std::string> format_names = {"console",  "jsonl", "junit",    "csv",     "sql",
                                               "markdown", "html",  "peer-csv", "peer-sql"};
/// Of the first formats; the others go only to standard output.
const std::vector<std::string> format_extensions = {".txt", ".jsonl", ".xml", ".csv",
                                                    ".sql", ".md",    ".html"};

size_t format_of_file(const std::string& path) {
  return with_context("--report " + path, [&] {
    return index_of_name("extension", std::filesystem::path(path).extension().string(),
                         format_extensions);
  });
}

std::unique_ptr<Report> make_report(size_t format, OutputFile& out, Detail detail) {
  constexpr std::array makers = {jsonl_report,    junit_report, csv_report,      sql_report,
                                 markdown_report, html_report,  peer_csv_report, peer_sql_report};
  return format == 0 ? console_report(out, detail) : makers[format - 1](out);
}

void make_printable(Json& value) {
  if (value.is_string()) {
    auto& text = value.get_ref<std::string&>();
    if (std::ranges::any_of(text,
                            [](unsigned char letter) { return letter < ' ' || letter > '~'; }))
      text = printable(text);
  } else if (value.is_structured()) {
    for (Json& item : value) make_printable(item);
  }
}

}  // namespace

std::string printable(const std::string& text) {
  const auto valid = Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace))
                         .get<std::string>();
  std::string result;
  for (std::string_view rest = valid; !rest.empty();) {
    const auto letter = static_cast<unsigned char>(rest[0]);
    size_t length = 1;
    if (rest.starts_with("\uFFFE") || rest.starts_with("\uFFFF")) {
      result += rest.starts_with("\uFFFE") ? "\\ufffe" : "\\uffff";
      length = 3;
    } else if (letter == 0xC2 && static_cast<unsigned char>(rest[1]) < 0xA0) {
      result += fmt::format("\\u{:04x}", static_cast<unsigned char>(rest[1]));
      length = 2;
    } else if ((letter < ' ' && letter != '\n' && letter != '\t') || letter == 0x7F) {
      result += fmt::format("\\x{:02x}", letter);
    } else {
      result += rest[0];
    }
    rest.remove_prefix(length);
  }
  return result;
}

void warn(const std::string& text) {
  std::fputs(fmt::format("test-ops: {}\n", printable(text)).c_str(), stderr);
}

void ReportOptions::check() const {
  index_of_name("output format", output, format_names);
  for (const std::string& path : files) {
    format_of_file(path);
    require_writable(path);
  }
}

Reports::Reports(const ReportOptions& options, const Record& run, int64_t planned_samples)
    : planned_(planned_samples) {
  // A few results are all worth showing: this is what a replay looks like.
  const bool is_short = planned_samples > 0 && planned_samples <= 30;
  const Detail detail = options.verbose ? Detail::every_result
                        : is_short      ? Detail::short_run
                                        : Detail::findings;
  reports_.push_back(make_report(
      index_of_name("output format", options.output, format_names),
      options.to_standard_error ? OutputFile::standard_error() : OutputFile::standard(), detail));
  for (const std::string& path : options.files)
    reports_.push_back(make_report(format_of_file(path), files_.emplace_back(path), detail));
  add(run);
}

void Reports::to_each(const std::function<void(Report&)>& action) {
  std::erase_if(reports_, [&](const std::unique_ptr<Report>& report) {
    try {
      action(*report);
      return false;
    } catch (const std::invalid_argument& error) {
      if (write_error_.empty()) write_error_ = error.what();
      return true;
    }
  });
}

void Reports::write(const Record& record) {
  to_each([&](Report& report) { report.add(record); });
}

void Reports::add(Record record) {
  make_printable(record);
  tally_.add(record);
  findings_.add(record);
  write(record);
  // A run of samples ends here. Any other command has its records at hand, and passes them all on.
  if (write_error_.empty() || planned_ == 0) return;
  stop(write_error_);
  finish();
}

void Reports::advance(int64_t samples, double cost) {
  done_ += samples;
  done_cost_ += cost;
  if (planned_ <= 0) return;
  const double share = planned_cost_ > 0
                           ? done_cost_ / planned_cost_
                           : static_cast<double>(done_) / static_cast<double>(planned_);
  to_each([&](Report& report) { report.progress(done_, planned_, std::min(share, 1.0)); });
}

bool Reports::stop(std::string reason) {
  stopped_ = std::move(reason);
  return false;
}

int Reports::finish(std::optional<double> seconds) {
  const bool complete = planned_ > 0 && done_ >= planned_;
  Record summary =
      tally_.summary(printable(!stopped_.empty() || complete ? stopped_ : stop_reason()));
  summary["seconds"] = seconds.value_or(clock_.seconds());
  if (Json findings = findings_.entries(); !findings.empty())
    summary["findings"] = std::move(findings);
  write(summary);
  reports_.clear();
  if (!write_error_.empty()) throw std::invalid_argument(write_error_);
  return stop_signal() != 0 ? 128 + stop_signal() : summary["exit"].get<int>();
}

}  // namespace test_ops
