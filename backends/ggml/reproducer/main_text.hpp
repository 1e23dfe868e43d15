#pragma once

#include <fmt/core.h>

#include "backends/arena.hpp"
#include "backends/ggml/reproducer/transcript.hpp"
#include "backends/reproduction.hpp"

namespace test_ops::ggml {

/// The parts of a reproducer's `main` that do not depend on where its graph runs.
class MainText {
 protected:
  MainText(const Arena& arena, const Reproduction& shown) : arena_(arena), shown_(shown) {}

  template <typename... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    body_ += std::string(4 * depth_, ' ');
    body_ += fmt::format(format, std::forward<Arguments>(arguments)...) + "\n";
  }

  void load_backends(const std::string& module_folder);
  void catch_deaths();
  void fill(const std::string& name, const Type& type, const Filling& filling);
  void check_outputs(const Graph& graph, const std::vector<Tensor*>& outputs,
                     const Transcript& names);
  /// Adds the verdict, and gives the whole function.
  std::string finish();

  const Arena& arena_;
  const Reproduction& shown_;
  std::string body_;
  size_t depth_ = 1;

 private:
  void give_verdict();
};

std::vector<std::string> compiler_arguments(const Installation& installation);

}  // namespace test_ops::ggml
