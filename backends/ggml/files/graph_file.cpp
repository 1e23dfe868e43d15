#include "backends/ggml/files/graph_file.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "backends/ggml/files/exported_node.hpp"
#include "backends/ggml/library/library.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml {
namespace {

ExportedNode parse_node(const Library& library, const std::string& line) {
  std::istringstream words(line);
  const auto next = [&](int64_t min, int64_t max) {
    std::string word;
    require(static_cast<bool>(words >> word), "the line is cut off");
    const int64_t value = parse_integer(word);
    require(value >= min && value <= max, "{} is out of range", value);
    return value;
  };
  const auto next_shape = [&] {
    return Shape{next(0, INT64_MAX), next(0, INT64_MAX), next(0, INT64_MAX), next(0, INT64_MAX)};
  };
  const auto next_type = [&] { return library.type_with_id(static_cast<int>(next(0, INT32_MAX))); };
  ExportedNode node;
  node.op = next(0, INT32_MAX);
  next_type();
  next_shape();
  const int64_t parameters = next(0, std::ssize(node.parameters));
  for (int64_t i = 0; i < parameters; ++i)
    node.parameters[i] = static_cast<int32_t>(next(INT32_MIN, INT32_MAX));
  for (int64_t left = next(0, 10); left > 0; --left)
    node.sources.push_back({next_type(), next_shape(), next_shape()});
  return node;
}

/// The names of the ops, as far as the optimizer's steps, which come after all of ours.
std::vector<std::string> exported_op_names(const Library& library) {
  std::vector<std::string> names;
  while (names.empty() || !names.back().starts_with("OPT_STEP"))
    names.emplace_back(library.op_name(static_cast<int>(names.size())));
  return names;
}

/// A unary op or a GLU is named by its first parameter. ggml would read past its list of names for
/// a number that it lacks, so the list is kept here, as far as all its versions agree.
std::string name_of(const std::vector<std::string>& names, const ExportedNode& node) {
  static const std::map<std::string, std::vector<std::string>> members = {
      {"UNARY",
       {"ABS", "SGN", "NEG", "STEP", "TANH", "ELU", "RELU", "SIGMOID", "GELU", "GELU_QUICK", "SILU",
        "HARDSWISH", "HARDSIGMOID", "EXP"}},
      {"GLU", {"REGLU", "GEGLU", "SWIGLU", "SWIGLU_OAI", "GEGLU_ERF", "GEGLU_QUICK"}}};
  if (node.op >= std::ssize(names)) return fmt::format("op {}", node.op);
  const auto family = members.find(names[node.op]);
  const auto member = static_cast<size_t>(node.parameters[0]);
  return family != members.end() && member < family->second.size() ? family->second[member]
                                                                   : names[node.op];
}

/// The stride of a dimension of 1 is never used.
bool lies_alike(const Layout& ours, const Layout& theirs) {
  for (size_t axis = 0; axis < ours.shape.size(); ++axis) {
    if (ours.shape[axis] != theirs.shape[axis]) return false;
    if (ours.shape[axis] > 1 && ours.strides[axis] != theirs.strides[axis]) return false;
  }
  return ours.type == theirs.type;
}

/// What the node has and its case cannot hold.
std::vector<std::string> lost_details(const ExportedNode& node, const Case& subject) {
  std::vector<Layout> layouts;
  for (const auto& input : graph_of(subject).inputs) {
    if (input) layouts.push_back(input->layout);
  }
  std::vector<std::string> lost;
  if (!std::ranges::equal(layouts, node.sources, lies_alike)) lost.emplace_back("strides");
  if (loses_hints(op_name(subject), node)) lost.emplace_back("hints");
  return lost;
}

}  // namespace

FoundCases read_graph_file(const std::string& ggml_dir, const std::string& path) {
  std::ifstream file(path);
  require(file.is_open(), "cannot read '{}': {}", path, std::strerror(errno));
  const Library library(ggml_dir);
  const std::vector<std::string> names = exported_op_names(library);
  FoundCases found;
  std::map<std::string, int> left_out;
  std::string line;
  for (int number = 1; std::getline(file, line); ++number) {
    if (line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    if (trimmed(line).empty()) continue;
    const ExportedNode node =
        at_place(fmt::format("{}:{}", path, number), [&] { return parse_node(library, line); });
    const std::string op = name_of(names, node);
    require(!is_misnumbered(op, node),
            "{}:{}: this ggml's op {} is {}, which does not take two operands; give the --ggml-dir "
            "of the version that wrote the file",
            path, number, node.op, op);
    const std::optional<Case> subject = exported_case(op, node);
    if (const std::string unknown = unknown_part(op, node); subject && !unknown.empty()) {
      ++left_out[fmt::format("{} ({})", op, unknown)];
    } else if (subject && is_valid(*subject)) {
      found.cases.push_back(*subject);
      for (const std::string& detail : lost_details(node, *subject))
        found.left_out.push_back(fmt::format("the {} of line {} ({})", detail, number, op));
    } else {
      ++left_out[op];
    }
  }
  for (const auto& [op, count] : left_out)
    found.left_out.push_back(fmt::format("{} x {}", count, op));
  return found;
}

}  // namespace test_ops::ggml
