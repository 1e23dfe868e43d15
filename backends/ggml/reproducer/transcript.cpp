#include "backends/ggml/reproducer/transcript.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "backends/ggml/reproducer/c_text.hpp"

namespace test_ops::ggml {

Transcript::Argument Transcript::argument(float value) {
  return c_float(value);
}

Transcript::Argument Transcript::argument(const Library::KnownType* type) {
  return c_type_name(type->type);
}

Transcript::Argument Transcript::argument(std::span<int> values) {
  return fmt::format("(int[]){{{}}}", fmt::join(values, ", "));
}

Transcript::Argument Transcript::argument(std::span<const int64_t> values) {
  return fmt::format("(int64_t[]){{{}}}", fmt::join(values, ", "));
}

void Transcript::add_call(std::string function, std::vector<Argument> arguments, const void* result,
                          std::string result_type) {
  calls_.push_back({std::move(function), std::move(arguments), result, std::move(result_type)});
}

void Transcript::add_assignment(const Tensor* tensor, std::string member, Argument value) {
  add_call({}, {argument(tensor), std::move(member), std::move(value)});
}

void Transcript::name(const void* made, const std::string& wanted) {
  if (names_.contains(made)) return;
  // The prefix keeps it from every keyword and macro.
  std::string stem = "t_" + wanted;
  std::ranges::replace_if(
      stem, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  const auto is_taken = [&](const std::string& name) {
    return std::ranges::any_of(names_, [&](const auto& entry) { return entry.second == name; });
  };
  std::string name = stem;
  for (int count = 2; is_taken(name); ++count) name = fmt::format("{}_{}", stem, count);
  names_[made] = name;
}

std::string Transcript::text_of(const Argument& argument) const {
  if (const auto* text = std::get_if<std::string>(&argument)) return *text;
  if (const auto* made = std::get_if<const void*>(&argument)) return name_of(*made);
  std::vector<std::string> names;
  for (const Tensor* tensor : std::get<std::vector<Tensor*>>(argument))
    names.push_back(name_of(tensor));
  return fmt::format("(struct ggml_tensor *[]){{{}}}", fmt::join(names, ", "));
}

std::vector<std::string> Transcript::statements() {
  std::vector<std::string> lines;
  std::set<const void*> declared = {nullptr};
  for (const Call& call : calls_) {
    std::vector<std::string> words;
    for (const Argument& one : call.arguments) words.push_back(text_of(one));
    if (call.function.empty()) {
      lines.push_back(fmt::format("{}->{} = {};", words[0], words[1], words[2]));
      continue;
    }
    std::string line;
    if (declared.insert(call.result).second) {
      name(call.result, call.function);
      line = fmt::format("struct {} * {} = ", call.result_type, name_of(call.result));
    }
    lines.push_back(fmt::format("{}ggml_{}({});", line, call.function, fmt::join(words, ", ")));
  }
  return lines;
}

}  // namespace test_ops::ggml
