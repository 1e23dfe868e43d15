#include <fmt/format.h>

#include "backends/ggml/import/box.hpp"
#include "backends/ggml/import/import.hpp"
#include "ops/composite/statements.hpp"
#include "ops/graph/operators.hpp"

namespace test_ops::ggml {
namespace {

using Role = SeenTensor::Role;

/// A box has no strides of its own, so `shrink` can change its sizes. Not every view is one.
std::optional<Box> box_within(const SeenTensor& view, const SeenTensor& source) {
  if (!source.layout().is_dense() || view.offset % view.block_bytes != 0) return std::nullopt;
  try {
    const Box box = box_of(view, source.layout().elements());
    for (size_t axis = 0; axis < box.size.size(); ++axis) {
      if (box.start[axis] + box.size[axis] > box.whole[axis]) return std::nullopt;
    }
    return box;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

class ScriptWriter {
 public:
  ScriptWriter(SeenTensors tensors, const ImportOptions& options)
      : tensors_(tensors), options_(options) {}

  Script write() {
    for (int i = 0; i < std::ssize(tensors_); ++i) {
      switch (tensors_[i].role) {
        case Role::operand:
          add_operand(i);
          break;
        case Role::view:
          add_view(i);
          break;
        case Role::node:
          add_node(i);
      }
    }
    script_.drop_unread_inputs();
    std::erase_if(script_.kept, [&](const std::string& name) { return !script_.is_read(name); });
    return std::move(script_);
  }

 private:
  /// Takes the box out of the last statement, which is its whole.
  void cut(const Box& box, const std::string& name) {
    const auto add = [&](const std::string& head, std::map<std::string, std::string> parameters) {
      script_.statements.push_back(
          {name + "_" + head, head, {script_.statements.back().name}, std::move(parameters)});
    };
    if (box.size != box.whole) add("view", {{"ne", shape_list(box.size)}});
    if (box.start != Shape{})
      script_.statements.back().parameters["at"] = fmt::format("[{}]", fmt::join(box.start, ","));
    if (box.axes != Box{}.axes)
      add("permute", {{"axes", fmt::format("[{}]", fmt::join(box.axes, ","))}});
    script_.statements.back().name = name;
  }

  /// A script takes a mask only as a whole input.
  bool is_mask(int index) const {
    return std::ranges::any_of(tensors_, [&](const SeenTensor& reader) {
      const Operator* op = reader.role == Role::node ? find_operator(reader.op.text()) : nullptr;
      const auto mask = op == nullptr ? std::nullopt : op->operand_with(OperandRole::mask);
      return mask && reader.sources[*mask] == index;
    });
  }

  void add_operand(int index) {
    const SeenTensor& seen = tensors_[index];
    const std::string name = name_at(tensors_, index);
    const Shape shape = options_.operand_shape ? options_.operand_shape(index) : seen.shape;
    const bool plain = !options_.keeps_strides || shape != seen.shape || is_mask(index) ||
                       seen.layout().is_dense();
    const Box box = plain ? Box{shape, shape} : box_of(seen, 0);
    script_.statements.push_back(
        {name + "_whole", std::string(seen.type.text()), shape_words(box.whole)});
    cut(box, name);
  }

  void add_view(int index) {
    const SeenTensor& view = tensors_[index];
    const SeenTensor& source = tensors_[view.sources[0]];
    Statement statement{
        name_at(tensors_, index), lowercase(view.op.text()), {name_at(tensors_, view.sources[0])}};
    if (statement.head == "reshape") statement.parameters["ne"] = shape_list(view.shape);
    if (statement.head == "permute")
      statement.parameters["axes"] =
          fmt::format("[{}]", fmt::join(std::span(view.parameters).first(4), ","));
    if (statement.head != "view") return script_.statements.push_back(statement);
    if (const std::optional<Box> box = box_within(view, source)) {
      script_.statements.push_back({statement.name + "_whole",
                                    "reshape",
                                    statement.operands,
                                    {{"ne", shape_list(box->whole)}, {"view", "1"}}});
      return cut(*box, statement.name);
    }
    statement.parameters = {{"ne", shape_list(view.shape)},
                            {"nb", fmt::format("[{}]", fmt::join(view.strides, ","))},
                            {"offset", std::to_string(view.offset)}};
    script_.statements.push_back(statement);
  }

  void add_node(int index) {
    const SeenTensor& seen = tensors_[index];
    const Node node = import_node(tensors_, index);
    const Layout& result = node.output.layout;
    if (result.type != seen.layout().type || result.elements() != seen.layout().elements())
      throw Opaque("its result has another type or size than test-ops expects");
    std::vector<std::string> operands;
    for (const int source : seen.sources) operands.push_back(name_at(tensors_, source));
    // Only its gaps, or the tensor that it is a part of, make a destination worth a name.
    const auto destination = node.op->operand_with(OperandRole::destination);
    const int written = destination ? seen.sources[*destination] : absent;
    if (destination && (written == absent || tensors_[written].role == Role::operand) &&
        (!options_.keeps_strides || seen.layout().is_dense()))
      operands.resize(*destination);
    script_.statements.push_back(statement_of(node, name_at(tensors_, index), operands));
    if (seen.visible && !node.op->has(Trait::ranks))
      script_.kept.push_back(name_at(tensors_, index));
    const bool keeps_shape = destination && operands.size() == *destination
                                 ? node.shape(0) == seen.shape
                                 : result.shape == seen.shape;
    if (!keeps_shape && is_read(index)) reshape_last(seen.shape);
  }

  bool is_read(int index) const {
    return std::ranges::any_of(tensors_, [&](const SeenTensor& reader) {
      return std::ranges::count(reader.sources, index) > 0;
    });
  }

  /// Some of ggml's constructors also give their result another shape.
  void reshape_last(const Shape& shape) {
    const std::string name = script_.statements.back().name;
    script_.statements.back().name += "_flat";
    script_.statements.push_back(
        {name, "reshape", {name + "_flat"}, {{"ne", shape_list(shape)}, {"view", "1"}}});
  }

  SeenTensors tensors_;
  const ImportOptions& options_;
  Script script_;
};

}  // namespace

std::string name_at(SeenTensors tensors, int index) {
  if (index == absent) return std::string(no_operand);
  return fmt::format("{}{}", tensors[index].role == Role::operand ? "x" : "y", index);
}

Script import_graph(SeenTensors tensors, const ImportOptions& options) {
  return ScriptWriter(tensors, options).write();
}

}  // namespace test_ops::ggml
