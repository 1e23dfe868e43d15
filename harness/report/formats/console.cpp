#include <fmt/format.h>

#include <cstdlib>

#include "harness/report/report.hpp"
#include "harness/report/tally.hpp"
#include "harness/report/text.hpp"
#include "harness/stop.hpp"
#include "ops/cases/field.hpp"

namespace test_ops {
namespace {

bool wants_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  return refusal == nullptr || *refusal == '\0';
}

bool can_redraw(const OutputFile& out) {
  const char* terminal = std::getenv("TERM");
  return out.is_terminal() && std::getenv("CI") == nullptr &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

class ConsoleReport final : public Report {
 public:
  ConsoleReport(OutputFile& out, bool verbose)
      : out_(out),
        verbose_(verbose),
        redraws_(can_redraw(out)),
        colour_(redraws_ && wants_colour()) {}

  void add(const Record& record) override {
    const Json& type = record["type"];
    if (type == "run") {
      command_ = record.value("command", "test");
      classic_cases_ = record.value("classic_cases", "");
      if (!is_listing()) print(run_text(record));
    } else if (type == "result") {
      add_result(record);
    } else if (type == "sweep") {
      print(sweep_text(record));
    } else if (type == "perf") {
      timings_.push_back(record);
    } else if (type == "unreadable") {
      unreadable_.push_back(record);
    } else if (type == "summary") {
      finish(record);
    } else {
      if (type == "fault") classic_catches_ += record.value("caught_by_classic", false);
      print(notice_text(record));
    }
    for (Record& failure : failed_results(record)) failures_.push_back(std::move(failure));
  }

  void progress(int64_t done, int64_t total) override {
    const double now = clock_.seconds();
    if (total <= 0 || now < next_progress_) return;
    next_progress_ = now + (redraws_ ? 0.1 : 10);
    const double share = std::min(static_cast<double>(done) / static_cast<double>(total), 1.0);
    const std::string status = fmt::format("{}/{}, {} failed, ETA {:.0f} s", done, total,
                                           failures_.size(), now / share - now);
    if (!redraws_) return print(fmt::format("      {:3.0f}%  {}\n", 100 * share, status));
    print(fmt::format("[{:<30}] {}", std::string(static_cast<size_t>(30 * share), '='), status));
    bar_shown_ = true;
  }

 private:
  bool is_listing() const {
    return command_ == "list" || command_ == "backends" || command_ == "compare";
  }

  void print(const std::string& text) {
    if (text.empty()) return;
    if (std::exchange(bar_shown_, false)) out_.write("\r\x1b[K");
    out_.write(text);
    out_.flush();
  }

  std::string status_line(const Record& result) const {
    std::string label = result["status"];
    const int colour = label == "pass" ? 32 : failure_count(result) > 0 ? 31 : 33;
    label = fmt::format("{:<5}", in_capitals(label));
    return fmt::format("{} {}", colour_ ? fmt::format("\x1b[1;{}m{}\x1b[0m", colour, label) : label,
                       title_text(result));
  }

  void add_result(const Record& result) {
    const Json& status = result["status"];
    const bool routine = status == "pass" || status == "unsupported" || status == "inconclusive" ||
                         status == "known";
    if (routine && (!verbose_ || command_ == "perf")) return;
    // With few results, a failure's own entry is near enough.
    if (verbose_ && failure_count(result) > 0) return;
    std::string line = status_line(result);
    if (result.value("nmse", Json()).is_number() && result.value("threshold", Json()).is_number()) {
      line += fmt::format("  NMSE {:.6e}, threshold {:.1e}", result["nmse"].get<double>(),
                          result["threshold"].get<double>());
    }
    if (failure_count(result) == 0 && status != "pass")
      line += "  " + result.value("known", result.value("reason", ""));
    for (const Json& note : result.value("notes", Json::array()))
      line += "\n      note: " + note.get<std::string>();
    if (result.contains("dump")) line += "\n      tensors: " + result["dump"].get<std::string>();
    print(line + "\n");
  }

  void finish(const Record& summary) {
    print(perf_table(timings_));
    // The output of `list` is a case file, so it holds nothing else.
    if (!unreadable_.empty() && !is_listing()) print("\n" + unreadable_text(unreadable_));
    for (const Record& failure : failures_) {
      print(fmt::format("\n{}\n      {}\n", status_line(failure),
                        fmt::join(failure_lines(failure), "\n      ")));
    }
    if (command_ == "compare")
      return print(fmt::format("{} changes, of which {} newly fail\n", summary["records"].dump(),
                               summary["failed"].dump()));
    if (is_listing()) return;
    print("\n");
    for (const std::string& warning : summary_warnings(summary)) print(warning + "\n");
    if (command_ == "selftest") {
      print(fmt::format(
          "The default suite caught {} of {} planted faults, and the classic method {} on {}.\n",
          summary["passed"].dump(), summary["records"].dump(), classic_catches_,
          classic_cases_ == "file" ? "the given cases"
                                   : "an imitation of test-backend-ops' cases"));
    }
    print(command_ == "support"
              ? fmt::format("{} supported, {} unsupported\n", summary["passed"].dump(),
                            summary["unsupported"].dump())
              : counts_text(summary) + "\n");
  }

  OutputFile& out_;
  bool verbose_;
  bool redraws_;
  bool colour_;
  std::string command_;
  std::string classic_cases_;
  Stopwatch clock_;
  double next_progress_ = redraws_ ? 0.3 : 10;
  bool bar_shown_ = false;
  std::vector<Record> failures_;
  std::vector<Record> timings_;
  std::vector<Record> unreadable_;
  int classic_catches_ = 0;
};

}  // namespace

std::unique_ptr<Report> console_report(OutputFile& out, bool verbose) {
  return std::make_unique<ConsoleReport>(out, verbose);
}

}  // namespace test_ops
