#include "ops/composite/simpler_graphs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "ops/composite/views.hpp"

namespace test_ops {
namespace {

/// Without the inputs and the views that nothing reads any longer.
Script pruned(Script script) {
  for (size_t i = script.statements.size(); i-- > 0;) {
    const Statement& statement = script.statements[i];
    const bool computes =
        !statement.is_input() && std::ranges::count(view_heads, statement.head) == 0;
    if (!computes && !script.is_read(statement.name))
      script.statements.erase(script.statements.begin() + static_cast<ptrdiff_t>(i));
  }
  std::erase_if(script.kept, [&](const std::string& name) {
    return script.find(name) == nullptr || script.find(name)->is_input();
  });
  return script;
}

/// Its readers take one of its operands in its place.
Script bypassed(Script script, const std::string& name, const std::string& operand) {
  std::erase_if(script.statements, [&](const Statement& one) { return one.name == name; });
  for (Statement& reader : script.statements) std::ranges::replace(reader.operands, name, operand);
  return script;
}

/// Only what leads to one statement.
Script leading_to(Script script, size_t last) {
  script.statements.resize(last + 1);
  for (size_t i = last; i-- > 0;) {
    if (!script.is_read(script.statements[i].name))
      script.statements.erase(script.statements.begin() + static_cast<ptrdiff_t>(i));
  }
  return script;
}

}  // namespace

Sizes sizes_in(const Script& script) {
  std::set<int64_t> sizes;
  for (const Statement& statement : script.statements) {
    for (const std::string& word : statement.operands) {
      if (statement.is_input() && word.find(arrow) == std::string::npos)
        sizes.insert(parse_integer(word));
    }
  }
  return {sizes.begin(), sizes.end()};
}

Script resized(Script script, int64_t from, int64_t to) {
  const auto change = [&](std::vector<std::string>& words) {
    std::ranges::replace(words, std::to_string(from), std::to_string(to));
  };
  for (Statement& statement : script.statements) {
    if (statement.is_input()) change(statement.operands);
    if (!statement.parameters.contains("ne")) continue;
    std::vector<std::string> words = bracketed_items(statement.parameters["ne"]);
    change(words);
    statement.parameters["ne"] = fmt::format("[{}]", fmt::join(words, ","));
  }
  return script;
}

std::vector<Script> simpler_scripts(const GraphCase& graph) {
  const Script script = graph.script();
  std::vector<Script> found = {Script::parse(one_side(graph.text(), false)), script, script,
                               script};
  found[1].reuses_memory = false;
  found[2].kept.clear();
  found[3].checks_operands = true;
  for (size_t i = 0; i < script.statements.size(); ++i) {
    const Statement& statement = script.statements[i];
    const auto changed = [&]() -> Statement& { return found.emplace_back(script).statements[i]; };
    if (statement.is_input()) {
      changed().head = "f32";
      changed().operands.pop_back();
      continue;
    }
    const Layout& result = graph.lowered().tensors.at(statement.name).layout;
    changed() = {statement.name, result.type.name, shape_words(result.shape)};
    for (const auto& parameter : statement.parameters) changed().parameters.erase(parameter.first);
    for (const std::string& operand : statement.operands)
      found.push_back(bypassed(script, statement.name, operand));
    found.push_back(leading_to(script, i));
  }
  std::ranges::transform(found, found.begin(), pruned);
  return found;
}

}  // namespace test_ops
