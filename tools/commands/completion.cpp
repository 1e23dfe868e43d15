#include <fmt/format.h>

#include "harness/files.hpp"
#include "ops/near_miss.hpp"
#include "tools/commands/commands.hpp"
#include "tools/options/grammar.hpp"

namespace test_ops {
namespace {

/// For the options that have a few fixed values.
std::map<std::string, std::string> values_by_option() {
  return {{"ops", fmt::format("{} {}", fmt::join(op_names(), " "), fmt::join(family_names(), " "))},
          {"backend", "cpu cuda auto CPU CUDA0 Vulkan0 RPC0"},
          {"suite", "quick default thorough"},
          {"data", "uniform exact hard sharp extreme overflow tiled model"},
          {"sanitize", "memcheck racecheck initcheck none"},
          {"output", "console jsonl junit csv sql markdown html peer-csv peer-sql"}};
}

std::string bash_script() {
  std::string names;
  std::string options;
  for (const Command& command : commands) {
    names += fmt::format(" {}", command.name);
    options += fmt::format("    {}) words='--{}' ;;\n", command.name,
                           fmt::join(option_names(std::string(command.name)), " --"));
  }
  std::string values;
  for (const auto& [option, words] : values_by_option()) {
    const bool has_letter = option == "ops" || option == "backend";
    values += fmt::format("    --{}{}) words='{}' ;;\n", option,
                          has_letter ? "|-" + option.substr(0, 1) : "", words);
  }
  return fmt::format(R"sh(_test_ops() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} command=${{COMP_WORDS[1]}} words=
  [[ $command == -* ]] && command=test
  [[ $word == -* ]] && case $command in
{}  esac
  case ${{COMP_WORDS[COMP_CWORD - 1]}} in
{}  esac
  [[ $COMP_CWORD == 1 && $word != -* ]] && words='{}'
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _test_ops test-ops
)sh",
                     options, values, names.substr(1));
}

std::string fish_script() {
  const std::map<std::string, std::string> values = values_by_option();
  std::string text;
  for (const Command& command : commands) {
    text += fmt::format("complete -c test-ops -n __fish_is_first_arg -fa {}\n", command.name);
    const std::string condition = fmt::format(
        "__fish_seen_subcommand_from {}{}", command.name,
        command.name == "test" ? "; or string match -qr \"^\\S+ +-\" -- (commandline)" : "");
    for (const std::string& option : option_names(std::string(command.name))) {
      text += fmt::format("complete -c test-ops -n '{}' -l {}{}\n", condition, option,
                          values.contains(option) ? " -xa '" + values.at(option) + "'" : "");
    }
  }
  return text + fmt::format("complete -c test-ops -s o -xa '{}'\n", values.at("ops"));
}

}  // namespace

int completion_command(const Options& options) {
  index_of_name("shell", options.shell, {"bash", "zsh", "fish"});
  if (options.shell == "zsh")
    print_output("autoload -U +X compinit bashcompinit && compinit && bashcompinit\n");
  print_output(options.shell == "fish" ? fish_script() : bash_script());
  return 0;
}

}  // namespace test_ops
