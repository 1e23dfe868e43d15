#include "backends/ggml/files/graph_file.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "backends/ggml/files/nearest_case.hpp"
#include "backends/ggml/import/import.hpp"
#include "backends/ggml/library/library.hpp"
#include "backends/ggml/nodes/forms.hpp"
#include "ops/composite/graph_case.hpp"
#include "ops/require.hpp"

namespace test_ops::ggml {
namespace {

/// One line of the file.
struct ExportedNode {
  int64_t op = 0;
  Layout result;
  std::array<int32_t, 16> parameters{};
  /// Without those that are absent.
  std::vector<Layout> sources;
};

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
  const Type type = next_type();
  node.result = {type, next_shape()};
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

/// Every model has a MUL_MAT. No op near it in ggml's list takes just its two factors.
bool is_misnumbered(const Operator* op, const ExportedNode& node) {
  return (op == &ops::group_norm || op == &ops::l2_norm || op == &ops::mul_mat_id) &&
         node.sources.size() == 2;
}

/// For each of the node's sources in ggml, what the file has for it.
std::vector<std::optional<Layout>> sources_in_place(const Operator* op, const ExportedNode& node) {
  std::vector<std::optional<Layout>> sources(node.sources.begin(), node.sources.end());
  // Older versions have no source for the cache.
  if (op == &ops::set_rows && sources.size() == 2)
    sources.emplace_back(Layout::dense(node.result.type, node.result.shape));
  if (op == &ops::flash_attn_ext) {
    // A mask, sinks and a list of rows are told apart by their types.
    constexpr std::array later = {"f16", "f32"};
    for (size_t i = 3; i < std::min(sources.size(), 3 + later.size()); ++i) {
      if (sources[i].value().type.name != later[i - 3])
        sources.emplace(sources.begin() + static_cast<ptrdiff_t>(i));
    }
  }
  // A mask may have more rows than there are queries.
  const auto mask = op == &ops::flash_attn_ext || op == &ops::soft_max
                        ? op->operand_with(OperandRole::mask)
                        : std::nullopt;
  if (mask && *mask < sources.size() && sources[*mask])
    sources[*mask]->shape[1] = std::min(sources[*mask]->shape[1], node.sources[0].shape[1]);
  return sources;
}

/// Its operands, and then the node.
std::vector<SeenTensor> tensors_of(const std::string& op, const ExportedNode& node) {
  std::vector<SeenTensor> tensors;
  const auto add = [&](const Layout& layout) -> SeenTensor& {
    SeenTensor& seen = tensors.emplace_back();
    seen.type = {layout.type.name};
    std::tie(seen.block_size, seen.block_bytes, seen.shape, seen.strides) =
        std::tie(layout.type.block_size, layout.type.block_bytes, layout.shape, layout.strides);
    seen.sources.fill(absent);
    return seen;
  };
  std::vector<int> sources;
  for (const auto& source : sources_in_place(find_operator(op), node)) {
    sources.push_back(source ? static_cast<int>(tensors.size()) : absent);
    if (source) add(*source);
  }
  SeenTensor& seen = add(Layout::dense(node.result.type, node.result.shape));
  seen.role = SeenTensor::Role::node;
  seen.op = {op};
  seen.parameters = node.parameters;
  std::copy_n(sources.begin(), std::min(sources.size(), seen.sources.size()), seen.sources.begin());
  return tensors;
}

/// Whether it has a hint that may choose the kernel, and that its operator does not stand for.
bool loses_hints(const Node& node, const SeenTensor& seen) {
  return node.is(ops::mul_mat) && seen.parameters[1] != 0;
}

bool loses_strides(const Node& node, const Case& subject) {
  const auto are_alike = [](const std::optional<View>& ours, const std::optional<View>& theirs) {
    return !ours || !theirs || ours->layout.lies_like(theirs->layout);
  };
  return !std::ranges::equal(graph_of(subject).nodes.back().inputs, node.inputs, are_alike);
}

struct ImportedCase {
  Case subject;
  /// What the node has, and the case cannot hold.
  std::vector<std::string> lost;
};

/// The op's own case, which every backend may have; or else a graph. Throws std::invalid_argument.
ImportedCase import_case(const std::vector<SeenTensor>& tensors) {
  Node node = import_node(tensors, static_cast<int>(tensors.size()) - 1);
  // The file has no positions, so they are drawn from all of the model's context.
  if (node.op->family == Family::rope)
    node.set("n_ctx", std::max(node.integer("n_ctx"), node.integer("n_ctx_orig")));
  Types types;
  for (const SeenTensor& seen : tensors) types.push_back(seen.layout().type);
  const std::optional<Case> own = nearest_case(node);
  ImportedCase imported{own ? *own : GraphCase(import_graph(tensors), types), {}};
  if (loses_strides(node, imported.subject)) imported.lost.emplace_back("strides");
  if (loses_hints(node, tensors.back())) imported.lost.emplace_back("hints");
  return imported;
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
        with_context(fmt::format("{}:{}", path, number), [&] { return parse_node(library, line); });
    const std::string op = name_of(names, node);
    require(!is_misnumbered(find_operator(op), node),
            "{}:{}: this ggml's op {} is {}, which does not take two operands; give the --ggml-dir "
            "of the version that wrote the file",
            path, number, node.op, op);
    try {
      const auto [subject, lost] = import_case(tensors_of(op, node));
      found.cases.push_back(subject);
      for (const std::string& detail : lost)
        found.left_out.push_back(fmt::format("the {} of line {} ({})", detail, number, op));
    } catch (const std::invalid_argument& error) {
      ++left_out[find_operator(op) == nullptr ? op : fmt::format("{} ({})", op, error.what())];
    }
  }
  for (const auto& [op, count] : left_out)
    found.left_out.push_back(fmt::format("{} x {}", count, op));
  return found;
}

}  // namespace test_ops::ggml
