#include "tools/options/options.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <sstream>

#include "backends/system/system.hpp"
#include "harness/expectations/known.hpp"
#include "harness/plan/targets/target.hpp"
#include "harness/version.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"
#include "tools/commands/commands.hpp"
#include "tools/options/file_clashes.hpp"
#include "tools/options/grammar.hpp"
#include "tools/options/project_file.hpp"

namespace test_ops {
namespace {

Options defaults_for(std::string_view command) {
  Options options;
  options.command = command;
  options.settings.jobs = std::min(usable_cores(), 64);
  options.profiles = {Profile::uniform, Profile::exact, Profile::hard};
  if (command == "sweep" || command == "support" || command == "grad")
    options.profiles = {Profile::uniform};
  options.tests_ranges = options.checks_races = command == "test";
  options.selection.gradients = command == "grad";
  if (command == "sweep") options.samples = 1000;
  if (command == "calibrate") options.samples = 2;
  if (command == "calibrate") options.written_path = "calibrated.toml";
  if (command == "repro") options.written_path = "repro.c";
  if (command == "selftest") options.settings.timeout_seconds = 3;
  if (command == "perf") {
    options.profiles = {Profile::exact, Profile::uniform};
    options.selection.suite = SuiteSize::timing;
  }
  return options;
}

std::string help_footer(const Command& chosen, bool overview) {
  std::string text = overview ? "Commands:\n" : "";
  for (const Command& command : commands) {
    if (overview) text += fmt::format("  {:<10} {}\n", command.name, command.summary);
  }
  text += "\nExamples:\n";
  for (const Command& command : commands) {
    if (overview || &command == &chosen)
      text += fmt::format("  test-ops {} {}\n", command.name, command.example);
  }
  return text +
         "\nExit status: 0 all passed; 1 a failure; 2 bad arguments or files; 3 a backend tested "
         "nothing.";
}

void refuse_extras(const CLI::App& app, const Options& options) {
  for (const std::string& word : app.remaining()) {
    require(word.starts_with('-'),
            "unexpected argument '{}'; the command comes first, as in: test-ops sweep -b cpu",
            word);
    std::vector<std::string> names;
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
    }
    throw unknown_name(options.command + " option", word.substr(0, word.find('=')), names);
  }
}

std::string repeatable_words(const CLI::App& app) {
  std::string words;
  for (const CLI::Option* option : app.get_options()) {
    const std::string name = option->get_name();
    if (option->get_group() == "Output" || name == "--seed" || name == "--append" ||
        name == "--write-known")
      continue;
    for (const std::string& value : option->results())
      words += " " + name + (option->get_expected_max() > 0 ? " " + shell_word(value) : "");
  }
  return words;
}

/// A file that is there is read, and only added to.
void prepare_known_to_write(Options& options) {
  const std::string& path = options.known_to_write;
  require(options.rerun_path.empty() && !options.shard,
          "--write-known needs a whole run, without --rerun or --shard");
  require(path != builtin_known && options.known_path != builtin_known,
          "--write-known cannot add to the built-in list; give it a file, and leave out --known");
  require_replaceable(path);
  std::error_code error;
  if (!std::filesystem::exists(path, error)) {
    if (!options.known_path.empty() &&
        write_destination(options.known_path) == write_destination(path))
      options.known_path.clear();
    return;
  }
  require(
      options.known_path.empty() || std::filesystem::equivalent(options.known_path, path, error),
      "--write-known reads '{}' itself, so --known cannot name another file", path);
  options.known_path = path;
}

}  // namespace

void refuse_unused_ggml_dir(const Options& options) {
  const auto is_of_ggml = [](const std::string& name) {
    return BackendSpec::parse(name, true).kind == "ggml";
  };
  const auto is_remote = [](const std::string& name) {
    return BackendSpec::parse(name, true).is_remote();
  };
  if (!options.settings.backend.rpc_servers.empty()) {
    require(!options.settings.backend.ggml_dir.empty(),
            "--rpc needs --ggml-dir, a build for this machine with -DGGML_RPC=ON");
    require(options.backends.empty() || std::ranges::any_of(options.backends, is_remote),
            "nothing would use --rpc; its devices are RPC0, RPC1 and so on");
    require(options.settings.isolate, "--rpc needs workers, since ggml aborts when a server dies");
  }
  const bool reads_with_it = !options.settings.model_path.empty() || !options.graph_file.empty() ||
                             !options.settings.peer_program.empty() ||
                             options.command == "coverage";
  require(
      options.settings.backend.ggml_dir.empty() || options.backends.empty() || reads_with_it ||
          std::ranges::any_of(options.backends, is_of_ggml),
      "nothing would use --ggml-dir, since {} is no device of ggml. -b cpu and -b cuda are the "
      "kernels of test-ops, and -b CPU and -b CUDA0 those of ggml; name one of ggml's, or leave "
      "--ggml-dir out",
      fmt::format("{}", fmt::join(options.backends, " or ")));
}

std::optional<Options> parse_options(int count, const char* const* arguments) {
  std::vector<std::string> words(arguments + 1, arguments + count);
  std::vector<std::string> names;
  for (const Command& command : commands) names.emplace_back(command.name);
  // What follows is the watched program's, whatever it looks like.
  const auto dashes =
      !words.empty() && words[0] == "watch" ? std::ranges::find(words, "--") : words.end();
  const std::vector<std::string> program(dashes + (dashes == words.end() ? 0 : 1), words.end());
  words.erase(dashes, words.end());
  if (std::erase(words, "--show-coverage") > 0) words.insert(words.begin(), "coverage");
  // test-backend-ops takes its mode anywhere, so a last word that is no option's value counts too.
  if (words.size() > 2 && words[0].starts_with('-') && !words[words.size() - 2].starts_with('-') &&
      std::ranges::count(names, words.back()) > 0) {
    std::rotate(words.begin(), words.end() - 1, words.end());
  }
  const bool named = !words.empty() && !words[0].starts_with('-');
  const Command& command = commands[named ? index_of_name("command", words[0], names) : 0];
  Options options = defaults_for(command.name);

  CLI::App app(named ? std::string(command.summary)
                     : "Checks inference kernels against a reference: a correct one should "
                       "never fail, and a wrong one should on its first run.",
               named ? "test-ops " + options.command : "test-ops [COMMAND]");
  app.set_version_flag("--version", version_text());
  app.add_flag_callback(
      "--list-ops",
      [] { throw CLI::CallForVersion(fmt::format("{}", fmt::join(op_names(), "\n")), 0); },
      "Print the ops that can be tested");
  app.footer(help_footer(command, !named))->allow_extras();
  const auto grammar = declare_options(app, options);
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend() - (named ? 1 : 0)));
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text);
    print_output(text.str());
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw std::invalid_argument(error.what());
  }
  require(options.command != "watch" || !program.empty(),
          "watch needs a program after two dashes, as in: test-ops watch -- llama-completion -m "
          "model.gguf");
  options.watch.program = program;
  refuse_extras(app, options);
  if (options.reads_project_file && options.command != "completion")
    options.project_file = find_project_file();
  if (!options.project_file.empty()) apply_project_file(options.project_file, options.command, app);
  if (!options.known_to_write.empty()) prepare_known_to_write(options);
  if (!options.settings.capture_path.empty() && app.count("--data") == 0)
    options.profiles = {Profile::capture};
  require(!options.selection.gradients || options.profiles == std::vector{Profile::uniform},
          "--data: gradients are judged on uniform data, since the other profiles aim at kinks and "
          "poles");
  options.selection.all_ops =
      options.command == "support" || (options.command == "list" && options.backends.empty());
  options.repeatable_words = repeatable_words(app);
  // A rerun takes its backends and its model from the file.
  if (options.rerun_path.empty()) refuse_unused_ggml_dir(options);
  refuse_file_clashes(options);
  return options;
}

}  // namespace test_ops
