#include "backends/ggml/library/installation.hpp"

#include <algorithm>
#include <fstream>

#include "ops/require.hpp"

namespace test_ops::ggml {
namespace {

using Path = std::filesystem::path;

/// In the order of their names; none if there is no such folder.
std::vector<Path> entries_named(const Path& folder, std::string_view start) {
  std::vector<Path> found;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    if (entry.path().filename().string().starts_with(start) && entry.exists(absent))
      found.push_back(entry.path());
  }
  std::ranges::sort(found);
  return found;
}

/// A package without its headers has only names with a version, such as libggml.so.1.
std::vector<Path> libraries_in(const Path& folder) {
  return entries_named(folder, "libggml.so");
}

std::vector<Path> modules_in(const Path& folder, std::string_view prefix = "libggml-") {
  std::vector<Path> modules = entries_named(folder, prefix);
  std::erase_if(modules, [](const Path& file) {
    return file.extension() != ".so" || file.filename() == "libggml-base.so";
  });
  return modules;
}

Path find_library(const Path& folder) {
  if (const auto found = libraries_in(folder); !found.empty()) return found[0];
  // ollama has the rest of libggml.so inside its program.
  const auto bases = entries_named(folder, "libggml-base.so");
  if (!bases.empty() && !modules_in(folder).empty()) return bases[0];
  // The bin/ of an installation holds the programs and the modules, but not the library.
  for (const char* name : {"lib", "lib64"}) {
    const auto found = libraries_in(folder.parent_path() / name);
    if (!found.empty() && !modules_in(folder).empty()) return found[0];
  }
  for (const char* name : {"lib", "lib64", "bin", "src", "build/bin", "build/src", "../lib"}) {
    require(libraries_in(folder / name).empty(),
            "--ggml-dir: no libggml.so in '{}'; did you mean '{}'?", folder.string(),
            (folder / name).lexically_normal().string());
  }
  throw std::invalid_argument(fmt::format(
      "--ggml-dir: no libggml.so in '{}'; ggml must be built with -DBUILD_SHARED_LIBS=ON",
      folder.string()));
}

/// Beside the library in a build, in bin/ after `cmake --install`, and elsewhere in packages.
Path find_module_folder(const Path& home) {
  std::vector<Path> candidates = {home, home / "../bin", home / "../libexec", home / "ggml"};
  std::ranges::copy(entries_named(home / "ggml", "backends"), std::back_inserter(candidates));
  // As in lib/x86_64-linux-gnu.
  if (home.parent_path().filename() == "lib") candidates.push_back(home / "../../bin");
  const auto found = std::ranges::find_if(
      candidates, [](const Path& folder_tried) { return !modules_in(folder_tried).empty(); });
  return found == candidates.end() ? home : std::filesystem::canonical(*found);
}

}  // namespace

Installation::Installation(const std::string& folder) {
  std::error_code error;
  require(std::filesystem::is_directory(folder, error), "--ggml-dir: '{}' is not a folder", folder);
  library = find_library(std::filesystem::canonical(folder));
  module_folder = find_module_folder(library.parent_path());
}

void Installation::keep_only_cpu() {
  const auto bases = entries_named(library.parent_path(), "libggml-base.so");
  const std::vector<Path> all = modules();
  const auto count = [&](std::string_view prefix) {
    return std::ranges::count_if(
        all, [&](const Path& file) { return file.filename().string().starts_with(prefix); });
  };
  const auto of_cpu = count("libggml-cpu");
  if (bases.empty() || of_cpu == 0 ||
      of_cpu + count("libggml-blas") + count("libggml-rpc") == std::ssize(all))
    return;
  library = bases[0];
  module_prefix = "libggml-cpu";
}

std::vector<Path> Installation::modules() const {
  return modules_in(module_folder, module_prefix);
}

Path Installation::header_folder() const {
  for (const char* folder_tried : {"../include", "../../include", "../../ggml/include"}) {
    Path folder = (library.parent_path() / folder_tried).lexically_normal();
    if (std::error_code ignored; std::filesystem::exists(folder / "ggml.h", ignored)) return folder;
  }
  // A build that lies outside its sources.
  constexpr std::string_view entry = "ggml_SOURCE_DIR:STATIC=";
  std::ifstream cache(library.parent_path() / "../CMakeCache.txt");
  for (std::string line; std::getline(cache, line);) {
    if (line.starts_with(entry)) return Path(line.substr(entry.size())) / "include";
  }
  return "ggml/include";
}

bool Installation::holds(const Path& file) const {
  const Path home = std::filesystem::canonical(file.parent_path());
  return home == module_folder || *home.lexically_relative(library.parent_path()).begin() != "..";
}

}  // namespace test_ops::ggml
