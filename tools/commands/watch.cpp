#include <set>

#include "harness/watch/overview.hpp"
#include "harness/watch/program.hpp"
#include "harness/watch/saved_failures.hpp"
#include "ops/cases/case_text.hpp"
#include "seeds/run_seed.hpp"
#include "tolerances/rules/rule_file.hpp"
#include "tools/checked_settings.hpp"
#include "tools/commands/commands.hpp"
#include "tools/run_record.hpp"

namespace test_ops {
namespace watch {
namespace {

ReportOptions reports_beside_program(ReportOptions reports) {
  reports.to_standard_error = reports.output == "console";
  return reports;
}

class WatchRun {
 public:
  WatchRun(const Options& options, const RunSettings& settings)
      : options_(options),
        seed_(options.seed ? *options.seed : random_seed()),
        program_(options.watch.program,
                 {seed_, options.watch.judges_all, options.watch.wide_groups}),
        known_(options.known_path.empty()
                   ? KnownFailures()
                   : KnownFailures(read_text_file(options.known_path), options.known_path)),
        saved_(options.watch.save_dir),
        devices_(settings, [this](const Target& target) { add_device(target); }),
        judge_(load_rules(settings.tolerances_text, settings.tolerances_path), devices_),
        reports_(reports_beside_program(options.reports), run_record(), 0) {}

  int run() {
    const int status = program_.run(
        {[&](const std::string& library, const std::string& problem) {
           if (!problem.empty()) overview_.refuse(library, problem);
         },
         [&](const std::string& library, const Window& window) { add_window(library, window); },
         [&](const GraphStart& start) { overview_.add_graph(start); },
         [&](const std::vector<Peak>& peaks) { overview_.add_peaks(peaks); }});
    Record record = overview_.record(status);
    record.update({{"all", options_.watch.judges_all},
                   {"captures", saved_.recheck()},
                   {"program_status", status}});
    reports_.add(std::move(record));
    const int own_status = reports_.finish();
    if (!options_.written_path.empty()) write_cases();
    return own_status;
  }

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

  void add_window(const std::string& library, const Window& window) {
    const Target& target = devices_.target_of(library, window.location);
    const Judgement judgement = judge_.judge(target, window);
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
      saved_.save(target, window, judgement, record);
    }
    reports_.add(std::move(record));
  }

  /// Putting a case into words takes longer than judging it, so passes share that part.
  Record result_record(const Target& target, const WindowCase* form,
                       const FinishedTask& finished) const {
    const Outcome& outcome = finished.outcomes[0];
    const auto made = [&] {
      return target.result_record(seed_, finished.task.subject, finished.task.draws[0], outcome);
    };
    if (outcome.status != Status::pass || !outcome.extra.is_null()) return made();
    if (form->passing_record.is_null()) form->passing_record = made();
    Record record = form->passing_record;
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
};

}  // namespace
}  // namespace watch

int watch_command(const Options& options) {
  return watch::WatchRun(options, checked_settings(options)).run();
}

}  // namespace test_ops
