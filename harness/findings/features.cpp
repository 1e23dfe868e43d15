#include "harness/findings/features.hpp"

#include <fmt/format.h>

#include <charconv>
#include "ops/composite/graph_case.hpp"

namespace test_ops {
namespace {

using Kind = Feature::Kind;

void add_fact(Features& features, const std::string& clause, std::string opposite, bool holds,
              bool derived = true) {
  features[clause] = {Kind::fact, "", holds ? 1.0 : 0.0, derived, std::move(opposite)};
}

void add_type(Features& features, const std::string& name, const Type& type, bool derived) {
  features[name] = {Kind::word, type.name, 0, derived};
  add_fact(features, name + " is quantized", name + " is not quantized", type.quantized(), derived);
  add_fact(features, name + " has blocks of 256", name + " has no blocks of 256",
           type.block_size == 256);
}

void add_parameters(Features& features, Case subject, const std::string& suffix) {
  for (const Field& field : fields_of(subject)) {
    const std::string name = std::string(field.name) + suffix;
    const std::span<const int64_t> numbers = field.integers();
    if (Type* const* type = std::get_if<Type*>(&field.value)) {
      add_type(features, name, **type, false);
    } else if (std::holds_alternative<float*>(field.value)) {
      features[name] = {Kind::real, fmt::format("{:g}", field.number()), field.number()};
    } else if (numbers.size() == 1 && field.choices.empty()) {
      features[name] = count_feature(numbers[0]);
    } else {
      features[name] = {Kind::word, field.text(), 0,
                        numbers.size() > 1 && field.shown == Shown::always};
    }
    // The axes in a permutation are no sizes.
    if (field.name.starts_with("per")) continue;
    for (size_t i = 0; numbers.size() > 1 && i < numbers.size(); ++i)
      features[fmt::format("{}[{}]{}", field.name, i, suffix)] = count_feature(numbers[i]);
  }
}

/// These mean the same in every op.
void add_tensors(Features& features, const Graph& graph) {
  for (const auto& [role, view] :
       {std::pair<std::string, std::optional<View>>("the output", graph.outputs.back()),
        {"the first input", graph.nodes.empty() || graph.nodes[0].inputs.empty()
                                ? std::nullopt
                                : graph.nodes[0].inputs[0]}}) {
    if (!view) continue;
    const Layout& layout = view->layout;
    add_type(features, "the type of " + role, layout.type, true);
    features["the row length of " + role] = count_feature(layout.shape[0], true);
    features["the number of rows of " + role] = count_feature(layout.rows(), true);
    features["the number of batches of " + role] =
        count_feature(layout.shape[2] * layout.shape[3], true);
    features["the number of elements of " + role] = count_feature(layout.elements(), true);
    if (layout.type.quantized())
      features["the number of blocks in a row of " + role] =
          count_feature(layout.shape[0] / layout.type.block_size, true);
  }
  const auto has_gaps = [](const std::optional<View>& view) {
    return view && !view->layout.is_dense();
  };
  add_fact(features, "an operand is not dense", "all operands are dense",
           std::ranges::any_of(graph.nodes, [&](const Node& node) {
             return std::ranges::any_of(node.inputs, has_gaps);
           }));
  add_fact(features, "it works in place", "it does not work in place",
           std::ranges::any_of(graph.nodes, &Node::in_place));
}

void add_links(Features& features, const Graph& graph) {
  bool shared = false;
  for (const Node& node : graph.nodes) {
    add_fact(features, fmt::format("it has {}", node.op->name), "", true, false);
    int readers = 0;
    for (const Node& reader : graph.nodes) {
      for (size_t i = 0; &reader > &node && i < reader.inputs.size(); ++i) {
        if (!reader.inputs[i] || reader.inputs[i]->storage != node.output.storage) continue;
        add_fact(features, fmt::format("{} reads {}", reader.op->name, node.op->name), "", true,
                 false);
        add_fact(features,
                 fmt::format("operand {} of {} is {}", i + 1, reader.op->name, node.op->name), "",
                 true);
        ++readers;
      }
    }
    shared = shared || readers + (graph.holds_output(node.output.storage) ? 1 : 0) > 1;
  }
  add_fact(features, "an intermediate has a second reader", "each intermediate has one reader",
           shared, false);
}

}  // namespace

Feature count_feature(int64_t count, bool derived) {
  return {Kind::count, std::to_string(count), static_cast<double>(count), derived};
}

Features features_of_text(std::string_view text) {
  Features features;
  const auto add = [&](const std::string& name, std::string_view value) {
    int64_t count = 0;
    const bool is_count = std::from_chars(value.begin(), value.end(), count).ptr == value.end();
    features[name] = is_count ? count_feature(count) : Feature{Kind::word, std::string(value)};
  };
  const size_t open = text.find('(') + 1;
  for (const std::string_view item : split_list(text.substr(open, text.size() - open - 1))) {
    const size_t equals = item.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string key(item.substr(0, equals));
    const std::string_view value = item.substr(equals + 1);
    add(key, value);
    if (!value.starts_with('[') || key.starts_with("per")) continue;
    features[key].derived = true;
    const auto numbers = split_list(value.substr(1, value.size() - 2));
    for (size_t i = 0; i < numbers.size(); ++i) add(fmt::format("{}[{}]", key, i), numbers[i]);
  }
  return features;
}

Features features_of(const Case& subject) {
  Features features;
  const Graph graph = graph_of(subject);
  add_parameters(features, subject, "");
  add_tensors(features, graph);
  const auto* written = subject.get<GraphCase>();
  if (written == nullptr) return features;
  add_links(features, graph);
  add_fact(features, "memory is reused", "memory is not reused", graph.reuses_memory, false);
  add_fact(features, "another graph ran before it", "no graph ran before it",
           graph.earlier != nullptr, false);
  for (const Case& node : written->node_cases())
    add_parameters(features, node, fmt::format(" of {}", op_name(node)));
  return features;
}

}  // namespace test_ops
