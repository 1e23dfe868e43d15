#include <csignal>
#include <set>

#include "backends/ggml/remote.hpp"
#include "harness/watch/node_records.hpp"
#include "harness/watch/ordered_work.hpp"
#include "harness/watch/overview.hpp"
#include "harness/watch/portions.hpp"
#include "harness/watch/program.hpp"
#include "harness/watch/progress_mark.hpp"
#include "harness/watch/saved_failures.hpp"
#include "ops/cases/case_text.hpp"
#include "seeds/run_seed.hpp"
#include "tolerances/rules/rule_file.hpp"
#include "tools/commands/commands.hpp"
#include "tools/options/checked_settings.hpp"
#include "tools/run_record.hpp"

namespace test_ops {
namespace watch {
namespace {

ReportOptions reports_beside_program(ReportOptions reports) {
  reports.to_standard_error = reports.output == "console";
  return reports;
}

class WatchRun final : public Listener {
 public:
  WatchRun(const Options& options, const RunSettings& settings)
      : options_(options),
        seed_(options.seed ? *options.seed : random_seed()),
        program_(options.watch.program, {seed_,
                                         options.watch.judges_all,
                                         options.watch.wide_groups,
                                         {ggml::family_like(options.watch.like)}}),
        known_(options.known_path.empty()
                   ? KnownFailures()
                   : KnownFailures(read_known_text(options.known_path), options.known_path)),
        saved_(options.watch.save_dir),
        devices_(settings, options.watch.like,
                 [this](const Target& target) { add_device(target); }),
        judge_(load_rules(settings.tolerances_text, settings.tolerances_path), devices_),
        reports_(reports_beside_program(options.reports), run_record(), 0) {}

  int run() {
    OutputFile& out = reports_beside_program(options_.reports).to_standard_error
                          ? OutputFile::standard_error()
                          : OutputFile::standard();
    out.hold();
    int status = program_.run(*this);
    // That is how a server ends.
    if (stop_signal() == SIGINT) {
      forget_stop_signal();
      if (status == 128 + SIGINT) status = 0;
    }
    while (work_.finish_one()) continue;
    for (const JudgedWindow& judged : portions_.cut_off_failures()) add_group(judged);
    progress_.erase();
    out.release();
    Record record = overview_.record(status);
    record.update({{"all", options_.watch.judges_all},
                   {"captures", saved_.recheck()},
                   {"program_status", status}});
    reports_.add(std::move(record));
    const int own_status = reports_.finish();
    if (!options_.written_path.empty()) write_cases();
    return own_status;
  }

  void greeted(const std::string& library, const std::string& problem) override {
    if (!problem.empty()) overview_.refuse(library, problem);
  }

  void graph_began(const GraphStart& start) override { overview_.add_graph(start); }

  void judge(const std::string& library, Window received) override {
    const auto window = std::make_shared<const Window>(std::move(received));
    const Target* target = &devices_.target_of(library, window->location);
    size_t bytes = 0;
    for (const Piece& piece : window->pieces) bytes += piece.bytes.size();
    if (window->portion.is_last) progress_.advance(std::ssize(ops_in(*window)));
    work_.add(bytes, [this, target, window, judge = judge_.prepare(*target, *window)] {
      return [this, judged = JudgedWindow{target, window, judge()}] {
        if (const auto group = portions_.add(judged)) add_group(*group);
      };
    });
  }

  void checked(const std::string& library, Check check) override {
    work_.add_finished([this, library, check = std::move(check)] { add_check(library, check); });
  }

  std::string why_opaque(const Window& window) override { return watch::why_opaque(window); }

  void graph_ended(const std::vector<Peak>& peaks) override {
    overview_.add_peaks(peaks);
    progress_.erase();
  }

  void catch_up() override { work_.finish_ready(); }

 private:
  Record run_record() const {
    Record run = new_run_record(options_, seed_);
    run.update({{"program", options_.watch.program}, {"environment", ggml_environment()}});
    return run;
  }

  void add_device(const Target& target) {
    Record record = {{"type", "device"}};
    record.update(target.description());
    reports_.add(std::move(record));
  }

  void add_result(Record record) {
    overview_.add_result(record);
    reports_.add(std::move(record));
  }

  void add_check(const std::string& library, const Check& check) {
    overview_.add_check(check);
    if (check.result == Check::Result::not_judged ||
        (check.result == Check::Result::pass && check.nodes == 0))
      return;
    add_result(check_record(devices_.target_of(library, check.location), seed_, check));
  }

  void add_group(const JudgedWindow& judged) {
    const Target& target = *judged.target;
    const Window& window = *judged.window;
    const Judgement& judgement = judged.judgement;
    overview_.add_window(window, judgement);
    if (judgement.form && !options_.written_path.empty() &&
        judgement.form->passing_record.is_null())
      note_cases(*judgement.form);
    if (!judgement.not_judged.empty()) return;
    const Case subject = judgement.form ? judgement.form->shown : Case();
    FinishedTask finished{0, {subject, seed_, {{Profile::capture}}}, {judgement.outcome}, {}};
    if (judgement.form) known_.apply(target, finished);
    const Outcome& outcome = finished.outcomes[0];
    Record record = result_record(target, judgement.form.get(), finished);
    record.update(location_fields(window));
    record.update({{"seconds", outcome.seconds}, {"replay", ""}});
    if (!judgement.form) {
      const std::string op(window.tensors.back().op.text());
      record.update({{"op", op}, {"case", op + "()"}, {"params", ""}});
    } else if (is_failure(outcome.status)) {
      // Without its data, the nearest thing is the same graph on ours.
      record["replay"] = target.replay_line(seed_, {judgement.form->real},
                                            {Profile::uniform, Profile::exact, Profile::hard}, 0, 1,
                                            outcome.threads);
      KnownFailures::of_ggml().label(target, subject, {Profile::capture}, outcome, record);
      saved_.save(target, window, judgement, record);
    }
    add_result(std::move(record));
  }

  /// Putting a case into words takes longer than judging it, so passes share that part.
  Record result_record(const Target& target, const WindowCase* form,
                       const FinishedTask& finished) const {
    const Outcome& outcome = finished.outcomes[0];
    const auto made = [&] {
      return target.result_record(seed_, finished.task.subject, finished.task.draws[0], outcome);
    };
    if (outcome.status != Status::pass || outcome.extra.size() > outcome.extra.count("resolution"))
      return made();
    if (form->passing_record.is_null()) (form->passing_record = made()).erase("resolution");
    Record record = form->passing_record;
    if (outcome.extra.is_object()) record.update(outcome.extra);
    record["nmse"] = outcome.nmse;
    record["threshold"] = outcome.threshold;
    record["contract"] = outcome.contract;
    if (outcome.threads > 0) record["threads"] = outcome.threads;
    return record;
  }

  void note_cases(const WindowCase& form) {
    for (const Case& node : form.real.node_cases()) cases_.insert(case_text(node));
    const std::vector<Statement> statements = form.real.script().statements;
    if (std::ranges::count_if(statements, [](const Statement& one) { return !one.is_input(); }) > 1)
      cases_.insert(case_text(form.real));
  }

  void write_cases() const {
    std::string lines;
    for (const std::string& text : cases_) lines += text + "\n";
    write_file(options_.written_path, {lines});
  }

  const Options& options_;
  uint64_t seed_;
  Program program_;
  KnownFailures known_;
  SavedFailures saved_;
  Devices devices_;
  WindowJudge judge_;
  Overview overview_;
  std::set<std::string> cases_;
  Reports reports_;
  Portions portions_;
  ProgressMark progress_;
  /// Last, so that its threads end before what they use.
  OrderedWork work_;
};

}  // namespace
}  // namespace watch

int watch_command(const Options& options) {
  return watch::WatchRun(options, checked_settings(options)).run();
}

}  // namespace test_ops
