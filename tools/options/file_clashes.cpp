#include "tools/options/file_clashes.hpp"

#include <filesystem>

#include "harness/files.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

namespace fs = std::filesystem;

struct FileUse {
  /// The option that names it, or what else it is to the user.
  std::string role;
  std::string path;
};

/// A terminal, a pipe or /dev/null may be shared.
bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code error;
  if (!fs::exists(one, error)) return write_destination(one) == write_destination(other);
  return fs::is_regular_file(one, error) && fs::equivalent(one, other, error);
}

std::vector<FileUse> files_read(const Options& options) {
  const RunSettings& settings = options.settings;
  std::vector<FileUse> uses = {
      {"--baseline", options.baseline_path},     {"--rerun", options.rerun_path},
      {"--known", options.known_path},           {"--tolerances", settings.tolerances_path},
      {"--model", settings.model_path},          {"--test-file", options.graph_file},
      {"--capture", settings.capture_path},      {"--tests-from", settings.peer_program},
      {"the project file", options.project_file}};
  for (const std::string& path : options.selection.case_files) uses.push_back({"--cases", path});
  for (const std::string& path : options.record_files) uses.push_back({"the records", path});
  for (const std::string& word : options.watch.program) {
    if (std::error_code absent; fs::is_regular_file(word, absent))
      uses.push_back({"the program's", word});
  }
  for (const std::string& name : options.backends) {
    const BackendSpec spec = BackendSpec::parse(name, !settings.backend.ggml_dir.empty());
    if (spec.kind == "plugin") uses.push_back({"the plugin", spec.device});
    if (const size_t end = spec.device.rfind(".py:");
        spec.kind == "python" && end != std::string::npos)
      uses.push_back({"the kernels", spec.device.substr(0, end) + ".py"});
  }
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(settings.backend.ggml_dir, absent)) {
    if (entry.path().filename().string().starts_with("libggml"))
      uses.push_back({"the library", entry.path()});
  }
  std::erase_if(uses, [](const FileUse& use) { return use.path.empty(); });
  return uses;
}

std::vector<FileUse> files_written(const Options& options) {
  std::vector<FileUse> uses = {{"standard output", "/dev/stdout"}};
  for (const std::string& path : options.reports.files) uses.push_back({"--report " + path, path});
  if (const std::string& path = options.written_path; !path.empty())
    uses.push_back({(options.command == "fuzz"    ? "--append "
                     : options.command == "watch" ? "--write-cases "
                                                  : "--write ") +
                        path,
                    path});
  if (const std::string& path = options.known_to_write; !path.empty())
    uses.push_back({"--write-known " + path, path});
  // Of a dump's files, only the one that names its case is of use to another option.
  const std::string& dump = options.settings.dump_dir;
  std::error_code absent;
  for (const auto& folder : fs::directory_iterator(dump, absent)) {
    if (fs::exists(folder.path() / "case.txt", absent))
      uses.push_back({"--dump " + dump, folder.path() / "case.txt"});
  }
  return uses;
}

}  // namespace

void refuse_file_clashes(const Options& options) {
  const std::vector<FileUse> inputs = files_read(options);
  require(std::ranges::count(inputs, "-", &FileUse::path) <= 1,
          "standard input can be read only once, and - is given twice");
  const std::vector<FileUse> outputs = files_written(options);
  for (auto output = outputs.begin(); output != outputs.end(); ++output) {
    for (const FileUse& input : inputs) {
      const bool grows_it = (output->role.starts_with("--append") && input.role == "--cases") ||
                            (output->role.starts_with("--write-known") && input.role == "--known");
      require(
          grows_it || !is_same_file(output->path, input.path == "-" ? "/dev/stdin" : input.path),
          "{} would overwrite an input, {} {}; write to another file", output->role, input.role,
          input.path);
    }
    // The dump's files come last, and differ from each other.
    for (auto other = outputs.begin(); other != output && !other->role.starts_with("--dump");
         ++other) {
      require(!is_same_file(output->path, other->path), "one file is given twice: as {}, and as {}",
              other->role, output->role);
    }
  }
}

}  // namespace test_ops
