#include "backends/ggml/preloading.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>

#include "backends/system/system.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml {

std::string preload_entry(const std::string& file_name) {
  const auto own = std::filesystem::path(program_path()).parent_path();
  const auto installed = (own / TEST_OPS_INSTALLED_LIBRARIES / file_name).lexically_normal();
  std::string library = exists(own / file_name) ? own / file_name : installed;
  require(std::filesystem::exists(library), "{} must lie beside the program, or be {}", file_name,
          installed.string());
  // The list of preloaded libraries has no way to quote these.
  if (library.find_first_of(" :") == std::string::npos) return library;
  return shared_path_of(open(library.c_str(), O_RDONLY | O_CLOEXEC));
}

std::vector<std::string> environment_with(const std::string& preload, const std::string& variable,
                                          const std::string& value) {
  const char* others = std::getenv(preload_variable());
  std::vector<std::string> variables = {
      fmt::format("{}={}{}{}", preload_variable(), others != nullptr ? others : "",
                  others != nullptr ? ":" : "", preload),
      fmt::format("{}={}", variable, value)};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (name != preload_variable() && name != variable) variables.emplace_back(text);
  }
  return variables;
}

std::vector<char*> word_pointers(std::vector<std::string>& words) {
  std::vector<char*> list;
  for (std::string& word : words) list.push_back(word.data());
  list.push_back(nullptr);
  return list;
}

}  // namespace test_ops::ggml
