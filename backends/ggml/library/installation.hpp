#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace test_ops::ggml {

/// Where the files of one build or installation of ggml lie.
struct Installation {
  /// Throws std::invalid_argument, with a folder that would do if there is one near.
  explicit Installation(const std::string& folder);

  std::filesystem::path library;
  /// Holds the backends, if they are modules to be loaded.
  std::filesystem::path module_folder;
  /// Of the names of the modules that count.
  std::string module_prefix = "libggml-";

  /// Leaves out libggml and the GPUs' backends, whose libraries take half a second to start.
  void keep_only_cpu();

  std::vector<std::filesystem::path> modules() const;
  /// Of an installation, or of the sources of a build; a placeholder if there is none near.
  std::filesystem::path header_folder() const;
  bool holds(const std::filesystem::path& file) const;
};

}  // namespace test_ops::ggml
