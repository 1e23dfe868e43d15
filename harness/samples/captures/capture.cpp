#include "harness/samples/captures/capture.hpp"

#include <set>

#include "ops/cases/case_text.hpp"
#include "ops/composite/node_keys.hpp"
#include "ops/composite/statements.hpp"
#include "ops/require.hpp"
#include "reference/values.hpp"

namespace test_ops {
namespace {

void copy_corner(const CapturedTensor& from, const Tensor& to) {
  if (from.type != to.type) return;
  const Layout packed = from.layout();
  const Type& type = to.type;
  for (int64_t row = 0; row < packed.rows(); ++row) {
    const Shape target = picked_coordinates(packed.coordinates_of(row), from.picks);
    if (target[1] >= to.shape[1] || target[2] >= to.shape[2] || target[3] >= to.shape[3]) continue;
    std::byte* start = to.row(to.row_at(target[1], target[2], target[3]));
    for (int64_t block = 0; block < packed.shape[0] / type.block_size; ++block) {
      const int64_t at = from.picks[0].empty() ? block : from.picks[0][block];
      if (at * type.block_size < to.shape[0])
        std::copy_n(&from.bytes[packed.row_offset(row) + block * type.block_bytes],
                    type.block_bytes, start + at * to.strides[0]);
    }
  }
}

void check_row_numbers(CapturedTensor tensor, const InputUse& use) {
  const Tensor numbers{tensor.layout(), tensor.bytes.data()};
  const Codecs codecs;
  Values row(numbers.shape[0]);
  for (int64_t i = 0; i < numbers.rows(); ++i) {
    read_values(codecs, numbers, i, row);
    const std::set<double> distinct(row.begin(), row.end());
    require(*distinct.begin() >= 0 && *distinct.rbegin() < static_cast<double>(use.bound),
            "its row numbers lie outside their table");
    require(use.role != OperandRole::distinct_row_numbers || distinct.size() == row.size(),
            "a row number comes twice");
  }
}

}  // namespace

GraphCase Capture::graph() const {
  Types types;
  for (const CapturedTensor& tensor : tensors) types.push_back(tensor.type);
  types.insert(types.begin(), known_types().begin(), known_types().end());
  const Case subject = parse_case(case_text, types);
  require(subject.get<GraphCase>() != nullptr && !subject.gradient, "its case is no graph");
  return *subject.get<GraphCase>();
}

const CapturedTensor* Capture::find(const std::string& name) const {
  const auto found = std::ranges::find(tensors, name, &CapturedTensor::name);
  return found == tensors.end() ? nullptr : &*found;
}

void Capture::check() const {
  const GraphCase whole = graph();
  const LoweredScript& lowered = whole.lowered();
  for (const CapturedTensor& tensor : tensors) {
    with_context(tensor.name, [&] {
      const auto view = lowered.tensors.find(tensor.name);
      require(view != lowered.tensors.end() && view->second.layout.shape == tensor.shape &&
                  view->second.layout.type == tensor.type,
              "the graph has no such tensor");
      const auto input = std::ranges::find(lowered.graph.inputs, view->second.storage,
                                           [](const auto& one) { return one.value().storage; });
      require(input != lowered.graph.inputs.end(), "it is no input");
      const InputUse& use = lowered.uses[input - lowered.graph.inputs.begin()];
      if (use.role >= OperandRole::row_numbers) check_row_numbers(tensor, use);
    });
  }
}

std::optional<std::vector<const CapturedTensor*>> Capture::inputs_of(const Statement& node) const {
  std::vector<const CapturedTensor*> inputs;
  const Operator& op = operator_of(node.head);
  for (const std::string& operand : operand_names(node, op)) {
    const bool is_destination = op.operands[inputs.size()].role == OperandRole::destination;
    inputs.push_back(find(operand));
    if (inputs.back() == nullptr && operand != no_operand && !is_destination && !tensors.empty())
      return std::nullopt;
  }
  return inputs;
}

std::vector<Case> Capture::single_nodes() const {
  const GraphCase whole = graph();
  const LoweredScript& lowered = whole.lowered();
  std::vector<Case> found;
  size_t index = 0;
  for (const Statement& statement : whole.script().statements) {
    if (statement.is_input() || find_operator(uppercase(statement.head)) == nullptr) continue;
    while (!lowered.node_cases[index]) ++index;
    const Case& own = lowered.node_cases[index].value();
    if (inputs_of(statement) && is_case_of(own, lowered.graph.nodes[index])) found.push_back(own);
    ++index;
  }
  return found;
}

void Capture::fill(const Case& subject, const Sample& sample) const {
  std::vector<std::pair<const CapturedTensor*, Tensor>> targets;
  if (const auto* own = subject.get<GraphCase>()) {
    for (const auto& [name, view] : own->lowered().tensors) {
      if (find(name) != nullptr) targets.emplace_back(find(name), sample.operands.tensor(view));
    }
  } else {
    for (const Statement& statement : graph().script().statements) {
      const auto inputs =
          uppercase(statement.head) == op_name(subject) ? inputs_of(statement) : std::nullopt;
      if (!inputs || !targets.empty()) continue;
      for (size_t i = 0; i < std::min(inputs->size(), sample.operands.inputs.size()); ++i) {
        if ((*inputs)[i] != nullptr && sample.input(i).data != nullptr)
          targets.emplace_back((*inputs)[i], sample.input(i));
      }
    }
  }
  require(!targets.empty() || tensors.empty(), "--capture holds no input of {}",
          test_ops::case_text(subject));
  // Row numbers could lie outside a table that has shrunk.
  const bool same_shapes = std::ranges::all_of(
      targets, [](const auto& target) { return target.first->shape == target.second.shape; });
  for (const auto& [from, to] : targets) {
    if (same_shapes || !to.type.integer()) copy_corner(*from, to);
  }
}

void draw_inputs(const Case& subject, Sample sample, const std::optional<Capture>& capture) {
  if (sample.draw.profile != Profile::capture) return generate_inputs(subject, sample);
  require(capture.has_value(), "the data profile 'capture' needs --capture FILE");
  sample.draw.profile = Profile::uniform;
  generate_inputs(subject, sample);
  capture.value().fill(subject, sample);
}

}  // namespace test_ops
