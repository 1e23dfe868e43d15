#include "tools/options/grammar.hpp"

#include <fmt/format.h>

#include "ops/near_miss.hpp"
#include "ops/require.hpp"
#include "seeds/run_seed.hpp"
#include "tools/options/option_values.hpp"

namespace test_ops {
namespace {

class Grammar {
 public:
  Grammar(CLI::App& app, Options& options) : app_(app), options_(options) {}

  void declare() {
    if (is({"completion"})) {
      app_.add_option("shell", options_.shell, "bash, zsh or fish")->required();
      return;
    }
    group_ = "Options";
    flag("--no-project-file", "Do not read test-ops.toml", options_.reads_project_file, false);
    if (is({"coverage"})) {
      backend_options();
      return selection_options();
    }
    if (is({"watch"})) return watch_options();
    const bool runs = !is({"report", "compare", "backends", "list"});
    if (!is({"report", "compare", "selftest"})) backend_options();
    if (!is({"report", "compare", "selftest", "backends"})) selection_options();
    if (runs) sample_options();
    if (runs) process_options();
    own_options();
    if (!is({"repro"})) output_options();
  }

 private:
  bool is(std::initializer_list<std::string_view> names) const {
    // `grad` is `test` on other cases.
    return std::ranges::count(names, options_.command == "grad" ? "test" : options_.command) > 0;
  }

  template <typename Take>
  void value(const std::string& names, const std::string& kind, const std::string& help,
             Take take) {
    const std::string name = names.substr(names.rfind(',') + 1);
    const auto take_last = [=](const std::vector<std::string>& values) {
      const std::string& text = last_value(name, values);
      with_context(name, [&] { take(text); });
      return true;
    };
    app_.add_option(names, CLI::callback_t(take_last), help)
        ->type_name(kind)
        ->group(group_)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void text(const std::string& names, const std::string& kind, const std::string& help,
            std::string& to) {
    value(names, kind, help, [&to](const std::string& given) {
      require(!given.empty(), "the value is empty");
      to = given;
    });
  }

  void repeatable(const std::string& names, const std::string& kind, const std::string& help,
                  std::vector<std::string>& to) {
    app_.add_option(names, to, help)->type_name(kind)->group(group_)->allow_extra_args(false);
  }

  void flag(const std::string& names, const std::string& help, bool& to, bool set = true) {
    app_.add_flag_callback(
            names, [&to, set] { to = set; }, help)
        ->group(group_);
  }

  void backend_options() {
    group_ = "Backends";
    repeatable("-b,--backend", "NAME",
               "cuda (the default), cuda:0,sm-count=114, cpu, auto, ggml:CUDA0, plugin:PATH, "
               "python:MODULE:OBJECT, faulty:NAME; repeatable",
               options_.backends);
    text("--ggml-dir", "DIR",
         "The folder that holds libggml; without -b, tests each of its devices but the CPU",
         options_.settings.backend.ggml_dir);
    value("--rpc", "HOST:PORT",
          "ggml's RPC servers, separated by commas; without -b, tests each of their devices",
          [&](const std::string& given) {
            options_.settings.backend.rpc_servers = server_addresses(given);
          });
  }

  void selection_options() {
    group_ = "Cases";
    SelectionOptions& selection = options_.selection;
    repeatable("-o,--ops", "OPS",
               "Ops, patterns such as 'CONV*', families or whole case strings, separated by commas",
               selection.ops);
    value("-p,--params", "REGEX", "Only cases whose full parameter text matches",
          [&](const std::string& given) { selection.filter = given; });
    if (is({"test", "sweep", "list", "perf", "fuzz"}))
      text("--kernel", "REGEX", "Only cases that launch a CUDA kernel whose name matches",
           options_.kernel_filter);
    repeatable("--case", "STR", "Run this case in place of a suite; repeatable", selection.cases);
    repeatable("--cases", "FILE",
               "Run the cases in any text, such as a CI log; - for standard input",
               selection.case_files);
    flag("--skip-unreadable",
         "Only list the cases of a file that cannot be read, and do not exit 2",
         selection.skip_unreadable);
    value("--suite", "NAME", "quick, default or thorough; it also runs beside listed cases",
          [&](const std::string& given) {
            selection.suite_given = true;
            selection.suite = static_cast<SuiteSize>(
                index_of_name("suite", given, {"quick", "default", "thorough"}));
          });
    repeatable(
        "--with", "KEY=VALUE",
        "Give this value to each case of the suite that has the key, as in type=f16; repeatable",
        selection.overrides);
    text("--model", "FILE", "Take the cases from a GGUF model; needs --ggml-dir",
         options_.settings.model_path);
    text("--test-file", "FILE",
         "Take the cases from a graph exported by llama.cpp; needs --ggml-dir",
         options_.graph_file);
    if (is({"test", "sweep", "support", "list", "shrink", "repro", "perf"}) &&
        options_.command != "grad")
      text("--tests-from", "PROGRAM",
           "Add the cases of the build's own test-backend-ops; needs --ggml-dir",
           options_.settings.peer_program);
    if (is({"test", "shrink", "repro", "perf"}))
      text("--capture", "FILE", "Run what `watch --save` kept, on its real data",
           options_.settings.capture_path);
  }

  void watch_options() {
    Options& options = options_;
    group_ = "Watching";
    flag("--all", "Judge every output of every run, not only each node once and then a sample",
         options.watch.judges_all);
    text("--save", "DIR", "Keep each failure as a file for --capture", options.watch.save_dir);
    text("--write-cases", "FILE", "Write the distinct cases that were judged, for --cases",
         options.written_path);
    flag("--wide-groups", "For a CPU backend that fuses more than RMS_NORM and MUL",
         options.watch.wide_groups);
    text("--like", "BACKEND", "The rules for devices behind RPC, such as Metal",
         options.watch.like);
    group_ = "Samples and verdicts";
    seed_option();
    tolerances_option();
    known_option();
    deadline_option();
    output_options();
  }

  void seed_option() {
    value("--seed", "N", "Decimal or 0x hex; random unless given",
          [&](const std::string& given) { options_.seed = parse_seed(given); });
  }

  void tolerances_option() {
    text("--tolerances", "FILE", "TOML rules to try before the built-in ones",
         options_.settings.tolerances_path);
  }

  void known_option() {
    text("--known", "FILE", "Expected failures; `builtin` for ggml's listed faults",
         options_.known_path);
  }

  void deadline_option() {
    value("--deadline", "S", "Stop the whole run, and fail, after this long",
          [&](const std::string& given) { options_.deadline_seconds = duration_seconds(given); });
  }

  void sample_options() {
    group_ = "Samples and verdicts";
    Options& options = options_;
    seed_option();
    if (is({"support"})) return;
    value("--data", "LIST",
          "Profiles: uniform, exact, hard, sharp, extreme, overflow, tiled, model, capture",
          [&](const std::string& given) {
            options.profiles.clear();
            options.tests_ranges = false;
            for (const std::string_view name : split_list(given)) {
              if (std::ranges::count(options.profiles, profile_named(name)) == 0)
                options.profiles.push_back(profile_named(name));
            }
            require(!options.profiles.empty(), "the list is empty");
          });
    if (!is({"calibrate"})) tolerances_option();
    if (is({"selftest"})) return;
    if (!is({"fuzz", "calibrate"}))
      value("--sample", "I", "The first sample, from 0", [&](const std::string& given) {
        options.first_sample = integer_in(given, 0, int64_t{1} << 53);
      });
    if (!is({"fuzz"})) {
      value("--samples", "N",
            fmt::format("Samples of each case and profile (default {})", options.samples),
            [&](const std::string& given) {
              options.samples = integer_in(given, 1, is({"test", "sweep"}) ? 1'000'000'000 : 1000);
            });
    }
    if (!is({"calibrate"})) {
      value("--threshold", "X", "One fixed NMSE limit in place of the error model",
            [&](const std::string& given) { options.settings.threshold = nmse_limit(given); });
    }
    value("--reference", "TYPE", "f32 (sgemm, the default) or f64 (dgemm)",
          [&](const std::string& given) {
            options.settings.reference =
                static_cast<ReferenceMode>(index_of_name("reference", given, {"f32", "f64"}));
          });
    value("--repeat", "N", "Run identical inputs N times", [&](const std::string& given) {
      options.settings.repeat = static_cast<int>(integer_in(given, 1, 1'000'000));
    });
    if (!is({"shrink", "repro"})) known_option();
  }

  void process_options() {
    group_ = "Running";
    Options& options = options_;
    value("-j,--jobs", "N", "Host threads (default: the cores, up to 64)",
          [&](const std::string& given) {
            // OpenBLAS has buffers for a fixed number of threads.
            options.settings.jobs =
                static_cast<int>(std::min<int64_t>(integer_in(given, 1, 4096), 64));
          });
    value("--timeout", "S",
          fmt::format("For the backend's work on a sample (default {})",
                      options.settings.timeout_seconds),
          [&](const std::string& given) {
            options.settings.timeout_seconds = duration_seconds(given);
          });
    deadline_option();
    if (is({"selftest"})) return;
    if (is({"test", "sweep", "perf", "support", "fuzz"})) {
      value("--max-failures", "N", "Stop after this many", [&](const std::string& given) {
        options.max_failures = integer_in(given, 1, INT64_MAX);
      });
      value("--shard", "I/N", "Run part I of N, from 1; needs --seed",
            [&](const std::string& given) { options.shard = Shard::parse(given); });
    }
    value("--sanitize", "TOOL",
          "Run all cases under compute-sanitizer: memcheck, racecheck or initcheck. With none, a "
          "suite leaves out its own racecheck",
          [&](const std::string& given) {
            index_of_name("sanitizer", given, {"memcheck", "racecheck", "initcheck", "none"});
            options.checks_races = false;
            if (given != "none") options.settings.sanitizer = given;
          });
    flag("--no-isolate", "Run the backend in this process, for a debugger",
         options.settings.isolate, false);
  }

  void own_options() {
    Options& options = options_;
    if (is({"test"})) {
      text("--baseline", "FILE",
           "Fail if a case that passed in these records is no longer judged, or has looser limits",
           options.baseline_path);
      value(
          "--baseline-limits", "JSON",
          "Hold each sample to this `baseline` field of a record, as its replay line does",
          [&](const std::string& given) { options.baseline_limits = SampleLimits::parse(given); });
      text("--write-known", "FILE", "Add entries that excuse this run's failures to this file",
           options.known_to_write);
      text("--rerun", "FILE", "Run the failures in these records again", options.rerun_path);
      text("--dump", "DIR", "Write each sample's tensors as .npy files", options.settings.dump_dir);
      flag("--bisect", "For git bisect run: exit 125 where nothing can be tested", options.bisect);
    }
    if (is({"selftest"}))
      repeatable("--cases", "FILE",
                 "The cases of test-backend-ops, to score beside the default suite",
                 options.selection.case_files);
    if (is({"sweep"}))
      value("--limit", "X", "Count the samples over this NMSE (default: test-backend-ops' limit)",
            [&](const std::string& given) { options.limit = nmse_limit(given); });
    if (is({"perf"})) {
      flag("--cold", "Time with the caches cold", options.cold);
      flag("--dependent", "Make each launch wait for the result of the last",
           options.settings.dependent_launches);
    }
    if (is({"fuzz", "shrink", "repro"}))
      value("--time", "S", "How long to search, such as 90s or 10m (default 60s)",
            [&](const std::string& given) { options.budget_seconds = duration_seconds(given); });
    if (is({"fuzz"}))
      text("--append", "FILE", "Append the shrunk failures to a case file", options.written_path);
    if (is({"calibrate"}))
      text("--write", "FILE", "Where the rules go (default calibrated.toml)", options.written_path);
    if (is({"repro"})) {
      text("--write", "FILE", "Where the program goes (default repro.c)", options.written_path);
      flag("--no-shrink", "Keep the case as it is given", options.shrinks, false);
    }
    if (is({"report", "compare"}))
      app_.add_option("files", options.record_files, "Files written with --output jsonl")
          ->required()
          ->type_name("FILE");
  }

  void output_options() {
    group_ = "Output";
    text("--output", "FORMAT",
         "console, jsonl, junit, csv, sql, markdown, html, peer-csv or peer-sql",
         options_.reports.output);
    repeatable("--report", "FILE",
               "Also write to a .jsonl, .xml, .csv, .sql, .md, .html or .txt file; repeatable",
               options_.reports.files);
    flag("-v,--verbose", "A line for every result", options_.reports.verbose);
  }

  CLI::App& app_;
  Options& options_;
  std::string group_;
};

}  // namespace

std::vector<std::string> option_names(const std::string& command) {
  CLI::App app;
  app.set_help_flag();
  Options options;
  options.command = command;
  const auto grammar = declare_options(app, options);
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options())
    names.insert(names.end(), option->get_lnames().begin(), option->get_lnames().end());
  return names;
}

std::shared_ptr<void> declare_options(CLI::App& app, Options& options) {
  auto grammar = std::make_shared<Grammar>(app, options);
  grammar->declare();
  return grammar;
}

}  // namespace test_ops
