#include <fmt/format.h>

#include <cstdlib>

#include "harness/report/report.hpp"
#include "harness/report/tally.hpp"
#include "harness/report/text.hpp"
#include "harness/stop.hpp"
#include "ops/cases/field.hpp"
#include "ops/plural.hpp"

namespace test_ops {
namespace {

bool wants_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  return refusal == nullptr || *refusal == '\0';
}

class ConsoleReport final : public Report {
 public:
  ConsoleReport(OutputFile& out, Detail detail)
      : out_(out),
        detail_(detail),
        redraws_(out.can_redraw()),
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
    failed_ += failure_count(record);
    if (type == "result" && !lists_failures()) return;
    for (Record& failure : failed_results(record)) failures_.push_back(std::move(failure));
  }

  void progress(int64_t done, int64_t total, double share) override {
    const double now = clock_.seconds();
    if (share <= 0 || now < next_progress_) return;
    // In a log, the lines grow rarer.
    next_progress_ = now + (redraws_ ? 0.1 : std::clamp(now / 2, 10.0, 300.0));
    std::string status = fmt::format("{}/{}, {} failed", done, total, failed_);
    // The first results may have waited for a long case, and say nothing of the pace.
    if (share >= 0.02) status += fmt::format(", ETA {:.0f} s", now / share - now);
    if (!redraws_) return print(fmt::format("      {:3.0f}%  {}\n", 100 * share, status));
    print(fmt::format("[{:<30}] {}", std::string(static_cast<size_t>(30 * share), '='), status));
    bar_shown_ = true;
  }

 private:
  bool is_listing() const {
    return command_ == "list" || command_ == "backends" || command_ == "compare";
  }

  bool is_verbose() const { return detail_ != Detail::findings; }
  bool is_search() const { return command_ == "fuzz" || command_ == "shrink"; }
  /// The searches have already picked theirs.
  bool lists_failures() const { return is_verbose() || is_search(); }

  void print(const std::string& text) {
    if (text.empty()) return;
    if (std::exchange(bar_shown_, false)) out_.write("\r\x1b[K");
    out_.write(text);
    out_.flush();
  }

  std::string status_line(const Record& result) const {
    std::string label = result["status"];
    const int colour = label == "pass" ? 32 : failure_count(result) > 0 ? 31 : 33;
    label = fmt::format("{:<5}", uppercase(label));
    return fmt::format("{} {}", colour_ ? fmt::format("\x1b[1;{}m{}\x1b[0m", colour, label) : label,
                       title_text(result));
  }

  void add_result(const Record& result) {
    const Json& status = result["status"];
    const bool routine = status == "pass" || status == "unsupported" || status == "inconclusive" ||
                         status == "known";
    if (routine && (!is_verbose() || command_ == "perf")) return;
    if (failure_count(result) > 0) return announce(result);
    std::string line = status_line(result);
    if (result.value("nmse", Json()).is_number() && result.value("threshold", Json()).is_number()) {
      line += fmt::format("  NMSE {:.6e}, threshold {:.1e}", result["nmse"].get<double>(),
                          result["threshold"].get<double>());
    }
    if (status != "pass") line += "  " + result.value("known", result.value("reason", ""));
    for (const Json& note : result.value("notes", Json::array()))
      line += "\n      note: " + note.get<std::string>();
    if (result.contains("dump")) line += "\n      tensors: " + result["dump"].get<std::string>();
    print(line + "\n");
  }

  /// So that nobody waits for the end of a run that is already red.
  void announce(const Record& failure) {
    constexpr size_t most_announced = 3;
    if (!is_verbose() && announced_.size() < most_announced &&
        announced_.insert(failure.value("backend", "") + op_text(failure)).second)
      print(status_line(failure) + "\n");
  }

  std::string failure_text(const Record& failure) const {
    return fmt::format("{}\n      {}\n", status_line(failure),
                       fmt::join(failure_lines(failure), "\n      "));
  }

  void print_findings(const Json& findings) {
    const bool says_more =
        std::ranges::any_of(findings, [](const Json& one) { return one.at("cases") > 1; });
    if (findings.empty() || (lists_failures() && (!is_verbose() || !says_more))) return;
    for (size_t i = 0; i < findings.size(); ++i) {
      print(fmt::format("\nFinding {} of {}: {}\n", i + 1, findings.size(),
                        finding_title(findings[i])));
      for (const std::string& line : finding_lines(findings[i])) print("      " + line + "\n");
      print(failure_text(findings[i].at("example")));
    }
    if (is_verbose()) return;
    const bool has_ggml = std::ranges::any_of(findings, [](const Json& finding) {
      const Json& example = finding.at("example");
      return example.value("backend", "").starts_with("ggml:") &&
             !example.value("replay", "").empty();
    });
    print(fmt::format(
        "\n-v prints every failure.{}\n",
        has_ggml ? " `repro --write bug.c` after `test-ops` in a replay line makes a C file."
                 : ""));
  }

  void print_failures(const Json& findings) {
    constexpr size_t most_in_short_run = 6;
    if (detail_ == Detail::short_run && failures_.size() > most_in_short_run && !findings.empty() &&
        !is_search()) {
      detail_ = Detail::findings;
      failures_.clear();
    }
    for (const Record& failure : failures_) print("\n" + failure_text(failure));
    print_findings(findings);
  }

  void finish(const Record& summary) {
    print(perf_table(timings_));
    // The output of `list` is a case file, so it holds nothing else.
    if (!unreadable_.empty() && !is_listing()) print("\n" + unreadable_text(unreadable_));
    print_failures(summary.value("findings", Json::array()));
    if (command_ == "compare")
      return print(fmt::format("{}, of which {} newly {}\n", counted(summary["records"], "change"),
                               summary["failed"].dump(),
                               summary["failed"] == 1 ? "fails" : "fail"));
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
  Detail detail_;
  bool redraws_;
  bool colour_;
  std::string command_;
  std::string classic_cases_;
  Stopwatch clock_;
  double next_progress_ = redraws_ ? 0.3 : 10;
  bool bar_shown_ = false;
  int64_t failed_ = 0;
  std::set<std::string> announced_;
  std::vector<Record> failures_;
  std::vector<Record> timings_;
  std::vector<Record> unreadable_;
  int classic_catches_ = 0;
};

}  // namespace

std::unique_ptr<Report> console_report(OutputFile& out, Detail detail) {
  return std::make_unique<ConsoleReport>(out, detail);
}

}  // namespace test_ops
