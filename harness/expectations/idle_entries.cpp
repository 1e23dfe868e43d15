#include "harness/expectations/idle_entries.hpp"

#include <fmt/core.h>

#include "tolerances/rules/toml_table.hpp"

namespace test_ops {
namespace {

std::string without_negation(const std::string& pattern) {
  return pattern.substr(pattern.starts_with('!') ? 1 : 0);
}

/// One file may serve several backends, so a pattern need not match any of this run.
bool could_name_a_backend(const std::string& pattern, const std::vector<Target>& targets) {
  const auto exact = [&](const std::string& name) { return matches_pattern(pattern, name); };
  const auto loose = [&](const std::string& name) {
    return matches_pattern(uppercase(pattern), uppercase(name));
  };
  std::vector<std::string> names;
  for (const Target& target : targets) {
    names.insert(names.end(), {target.label(), target.spec.name()});
    if (target.runner) names.push_back(target.runner->profile().info.traits.family);
  }
  if (std::ranges::any_of(names, loose)) return std::ranges::any_of(names, exact);
  const size_t end = pattern.find_first_of(":,*?");
  const std::string start = pattern.substr(0, end);
  const bool open_ended = end != std::string::npos && end == pattern.find_first_of("*?");
  return std::ranges::any_of(
      std::array{"cuda", "cpu", "ggml", "plugin", "python", "faulty"},
      [&](std::string_view kind) { return open_ended ? kind.starts_with(start) : kind == start; });
}

bool names_a_type(const std::string& pattern, const Types& types) {
  return matches_pattern(pattern, "quantized") || std::ranges::any_of(types, [&](const Type& type) {
           return matches_pattern(pattern, type.name);
         });
}

}  // namespace

std::vector<std::string> idle_entry_notes(std::string_view text, const std::string& file_name,
                                          const std::string& list,
                                          const std::vector<Target>& targets, const Types& types) {
  const TomlTable file = TomlTable::parse(text, file_name);
  if (file.keys().empty()) return {file_name + " is empty"};
  std::vector<std::string> notes;
  for (const TomlTable& entry : file.tables(list)) {
    for (const std::string& pattern : entry.texts("backend")) {
      if (could_name_a_backend(without_negation(pattern), targets)) continue;
      notes.push_back(fmt::format("{}: '{}' matches no backend; write it as -b does, such as {}",
                                  entry.location("backend"), pattern, targets.at(0).spec.name()));
    }
    const TomlTable where = entry.table("where");
    for (const std::string& key : where.keys()) {
      if (!key.starts_with("type") || where.is_table(key)) continue;
      for (const std::string& pattern : where.texts(key)) {
        if (!names_a_type(without_negation(pattern), types))
          notes.push_back(fmt::format("{}: '{}' matches no type", where.location(key), pattern));
      }
    }
  }
  return notes;
}

}  // namespace test_ops
