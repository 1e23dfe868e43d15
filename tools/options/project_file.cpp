#include "tools/options/project_file.hpp"

#include <filesystem>

#include "harness/expectations/known.hpp"
#include "harness/files.hpp"
#include "ops/require.hpp"
#include "tolerances/rules/toml_table.hpp"
#include "tools/commands/commands.hpp"
#include "tools/options/grammar.hpp"

namespace test_ops {
namespace {

namespace fs = std::filesystem;

/// Whether a key says what is tested or how it is judged. The others choose cases, samples or
/// reports, which would change what a replay line or another command does.
bool describes_build(const std::string& key) {
  constexpr auto keys = std::to_array<std::string_view>(
      {"backend", "ggml-dir", "rpc", "tests-from", "known", "tolerances", "jobs", "timeout"});
  return std::ranges::count(keys, key) > 0;
}

bool is_given(const CLI::App& app, const std::string& name) {
  const CLI::Option* option = app.get_option_no_throw(name);
  return option != nullptr && option->count() > 0;
}

/// Backends on the command line may have no use for the project's ggml, or for its servers.
bool is_of_other_backends(const std::string& key, const CLI::App& app) {
  if (!is_given(app, "--backend") || (key != "ggml-dir" && key != "rpc" && key != "tests-from"))
    return false;
  return std::ranges::none_of(app.get_option("--backend")->results(), [&](const std::string& name) {
    const BackendSpec spec = BackendSpec::parse(name, true);
    return key == "rpc" ? spec.is_remote() : spec.kind == "ggml";
  });
}

/// A path starts at the file's folder.
std::string value_for(const CLI::Option& option, const std::string& text, const fs::path& folder) {
  const std::string kind = option.get_type_name();
  const bool names_file = text.starts_with("plugin:") ||
                          (text.starts_with("python:") && text.find(".py:") != text.npos);
  if (const size_t start = text.find(':') + 1; kind == "NAME" && names_file)
    return text.substr(0, start) + (folder / text.substr(start)).string();
  if ((kind != "FILE" && kind != "DIR" && kind != "PROGRAM") || text.empty() || text == "-")
    return text;
  if (option.check_lname("known") && text == builtin_known) return text;
  const char* home = std::getenv("HOME");
  if (text.starts_with("~/") && home != nullptr) return home + text.substr(1);
  return folder / text;
}

void apply_key(const TomlTable& table, const std::string& key, const fs::path& folder,
               CLI::App& app) {
  CLI::Option* option = app.get_option_no_throw("--" + key);
  if (option == nullptr || option->count() > 0) return;
  if (option->get_expected_max() == 0) {
    if (table.flag(key).value_or(false)) option->add_result("true");
  } else {
    for (const std::string& text : table.texts(key))
      option->add_result(value_for(*option, text, folder));
  }
  if (option->count() > 0) with_context(table.location(key), [&] { option->run_callback(); });
}

}  // namespace

std::string find_project_file() {
  constexpr const char* name = "test-ops.toml";
  std::error_code error;
  const fs::path start = fs::current_path(error);
  fs::path found;
  for (fs::path folder = start; folder.has_relative_path(); folder = folder.parent_path()) {
    if (found.empty() && fs::exists(folder / name, error)) found = folder / name;
    if (fs::exists(folder / ".git", error)) return found.lexically_relative(start);
  }
  // Outside a repository, a file further up may be anyone's, and it can name code to run.
  return fs::exists(name, error) ? name : "";
}

void apply_project_file(const std::string& path, const std::string& command, CLI::App& app) {
  const TomlTable file = TomlTable::parse(read_text_file(path), path);
  std::vector<std::string> keys = option_names("test");
  keys.emplace_back("version");
  for (const Command& one : commands) {
    const std::string name(one.name);
    if (name != "test" && file.is_table(name)) {
      keys.push_back(name);
      file.table(name).allow_keys(option_names(name));
    }
  }
  file.allow_keys(keys);
  const bool names_cases = is_given(app, "--case") || is_given(app, "--cases") ||
                           is_given(app, "--capture") || is_given(app, "--rerun");
  // Decided before any key is applied, since it is about the command line.
  std::vector<std::pair<TomlTable, std::string>> taken;
  for (const bool is_own : {true, false}) {
    if (is_own && !file.is_table(command)) continue;
    const TomlTable table = is_own ? file.table(command) : file;
    for (const std::string& key : table.keys()) {
      const bool applies = describes_build(key) ? !is_of_other_backends(key, app)
                                                : is_own || (command == "test" && !names_cases);
      if (applies && key != "version" && !table.is_table(key)) taken.emplace_back(table, key);
    }
  }
  for (const auto& [table, key] : taken) apply_key(table, key, fs::path(path).parent_path(), app);
}

}  // namespace test_ops
