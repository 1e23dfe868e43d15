#include "backends/launches/kernel_names.hpp"

#include <boost/algorithm/string.hpp>
#include <boost/core/demangle.hpp>

#include "backends/system/system.hpp"

namespace test_ops {
namespace {

/// The positions of a letter that lie within just so many brackets.
std::vector<size_t> positions_at_depth(std::string_view name, char letter, int depth) {
  std::vector<size_t> positions;
  for (size_t i = 0; i < name.size(); ++i) {
    if (name[i] == letter && depth == 0) positions.push_back(i);
    if (name[i] == '<' || name[i] == '(') --depth;
    if (name[i] == '>' || name[i] == ')') ++depth;
  }
  return positions;
}

std::string with_type_names(std::string name, const std::vector<std::string>& type_names) {
  constexpr std::string_view cast = "(ggml_type)";
  for (size_t at = name.find(cast); at != std::string::npos; at = name.find(cast, at + 1)) {
    size_t digits = 0;
    const size_t id = std::stoull(name.substr(at + cast.size()), &digits);
    if (id < type_names.size() && !type_names[id].empty())
      name.replace(at, cast.size() + digits, type_names[id]);
  }
  return name;
}

std::string kernel_name(const std::string& symbol, const std::vector<std::string>& type_names) {
  // A kernel with C linkage has its name as it is, which could be taken for a mangled type.
  if (!symbol.starts_with("_Z")) return symbol;
  std::string name = boost::core::demangle(symbol.c_str());
  boost::erase_all(name, "(anonymous namespace)::");
  // nvcc puts a file's static functions into a namespace whose name changes from build to build.
  for (size_t at = 0; (at = name.find("_INTERNAL_")) != std::string::npos;) {
    const size_t end = name.find("::", at);
    if (end == std::string::npos) break;
    name.erase(at, end + 2 - at);
  }
  if (name.starts_with("void ")) name.erase(0, 5);
  if (const auto lists = positions_at_depth(name, '(', 0); !lists.empty()) name.erase(lists[0]);
  boost::replace_all(name, ", ", ",");
  boost::replace_all(name, " >", ">");
  return with_type_names(std::move(name), type_names);
}

}  // namespace

std::set<std::string> kernel_names(const KernelSymbols& symbols,
                                   const std::vector<std::string>& type_names) {
  std::set<std::string> names;
  for (const std::string& symbol : symbols) names.insert(kernel_name(symbol, type_names));
  return names;
}

std::string template_of(std::string_view kernel) {
  return std::string(kernel.substr(0, kernel.find('<')));
}

std::vector<std::string> template_arguments(std::string_view kernel) {
  if (!kernel.ends_with('>')) return {};
  std::vector<size_t> ends = positions_at_depth(kernel, ',', 1);
  ends.push_back(kernel.size() - 1);
  std::vector<std::string> arguments;
  size_t start = kernel.find('<') + 1;
  for (const size_t end : ends) {
    arguments.emplace_back(kernel.substr(start, end - start));
    start = end + 1;
  }
  return arguments;
}

std::vector<std::string> kernel_patterns(const std::string& kernel) {
  std::vector<std::string> patterns = {kernel};
  if (!kernel.ends_with('>')) return patterns;
  const std::vector<size_t> commas = positions_at_depth(kernel, ',', 1);
  for (auto comma = commas.rbegin(); comma != commas.rend(); ++comma)
    patterns.push_back(kernel.substr(0, *comma) + ",...>");
  patterns.push_back(template_of(kernel) + "<...>");
  return patterns;
}

KernelSymbols kernels_in_file(const std::string& path) {
  // The host code registers each kernel under its mangled name, which even a stripped file keeps.
  // Variables are registered too, but have no parameters.
  KernelSymbols symbols;
  for (const std::string& text : constant_strings(path, "_Z")) {
    if (boost::core::demangle(text.c_str()).ends_with(')')) symbols.insert(text);
  }
  return symbols;
}

}  // namespace test_ops
