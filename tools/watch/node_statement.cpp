#include "tools/watch/node_statement.hpp"

#include <bit>
#include <cfloat>
#include <cmath>

#include "backends/ggml/library/api.hpp"
#include "backends/ggml/nodes/op_params.hpp"
#include "ops/composite/node_forms.hpp"
#include "ops/require.hpp"
#include "ops/rope/rope.hpp"

namespace test_ops::watch {
namespace {

void add_numbered_parameters(const SeenTensor& node, Statement& statement) {
  NodeCase usual{default_case(in_capitals(statement.head)), {}};
  const std::vector<ggml::Word>& words = ggml::words_of(op_name(usual.subject));
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string key(words[i].key);
    const int32_t number = node.parameters[i];
    if (key.empty() || (key == "K" && number == 0)) continue;
    const Field field = usual.field(key);
    std::string text = std::to_string(number);
    if (std::holds_alternative<Precision*>(field.value))
      text = number == ggml::precision_f32 ? "f32" : "def";
    if (float* const* real = std::get_if<float*>(&field.value)) {
      const auto value = std::bit_cast<float>(number);
      if (value == **real) continue;
      text = fmt::format("{}",
                         statement.head == "clamp" ? std::clamp(value, -FLT_MAX, FLT_MAX) : value);
    }
    if (text != field.text() || key == "n_dims") statement.parameters[key] = text;
  }
}

void add_rope_parameters(const Window& window, const SeenTensor& node, Statement& statement) {
  const auto& numbers = node.parameters;
  if (numbers[2] == Rope::vision)
    statement.parameters["n_dims"] = std::to_string(2 * int64_t{numbers[1]});
  if ((numbers[2] & Rope::multi) != 0)
    statement.parameters["sections"] =
        fmt::format("[{},{},{},{}]", numbers[11], numbers[12], numbers[13], numbers[14]);
  const Positions& positions = window.place.positions;
  if (positions.lowest < 0) statement.parameters["shift"] = "1";
  if (positions.reach() > Rope{}.n_ctx)
    statement.parameters["n_ctx"] = std::to_string(std::min<int64_t>(positions.reach(), 1 << 24));
}

/// ggml has these only in the node's own type and shape.
void add_implied_parameters(const SeenTensor& node, const SeenTensor& source,
                            Statement& statement) {
  const std::string& op = statement.head;
  auto& parameters = statement.parameters;
  const auto list = [](const Shape& shape) {
    return fmt::format("[{},{},{},{}]", shape[0], shape[1], shape[2], shape[3]);
  };
  Shape ratios{};
  std::ranges::transform(node.shape, source.shape, ratios.begin(), std::divides());
  if (op == "repeat") parameters["nr"] = list(ratios);
  if (op == "upscale") parameters["ne_tgt"] = list(node.shape);
  if (op == "top_k") parameters["k"] = std::to_string(node.shape[0]);
  if (op == "im2col") parameters["dst_type"] = node.type.text();
  if (op == "cpy") parameters["type_dst"] = node.type.text();
  for (size_t i = 0; op == "pad" && i < node.shape.size(); ++i)
    parameters[fmt::format("rp{}", i)] =
        std::to_string(node.shape[i] - source.shape[i] - node.parameters[2 * i]);
  // A signal has no second dimension to slide along.
  if (op == "im2col" && node.parameters[6] == 0) {
    for (const char* key : {"s1", "p1", "d1"}) parameters.erase(key);
  }
}

}  // namespace

std::string name_at(const Window& window, int index) {
  if (index == absent) return std::string(no_operand);
  return fmt::format("{}{}", window.tensors[index].role == SeenTensor::Role::operand ? "x" : "y",
                     index);
}

Statement node_statement(const Window& window, int index) {
  const SeenTensor& node = window.tensors[index];
  Statement statement{name_at(window, index), in_small_letters(node.op.text()), {}};
  if (statement.head == "dup") statement.head = "cpy";
  require(node_forms().contains(statement.head) && node.sources[0] != absent,
          "watch has no reference for this op");
  for (const int source : node.sources) statement.operands.push_back(name_at(window, source));
  while (statement.operands.back() == no_operand) statement.operands.pop_back();
  const std::string unknown =
      ggml::unknown_part(in_capitals(statement.head), node.parameters, statement.operands.size());
  require(unknown.empty(), "{}", unknown);
  if (statement.head == "set_rows")
    std::rotate(statement.operands.begin(), statement.operands.end() - 1, statement.operands.end());
  add_numbered_parameters(node, statement);
  if (statement.head == "rope") add_rope_parameters(window, node, statement);
  add_implied_parameters(node, window.tensors[node.sources[0]], statement);
  return statement;
}

}  // namespace test_ops::watch
