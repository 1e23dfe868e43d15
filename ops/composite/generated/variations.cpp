#include "ops/composite/generated/variations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "ops/composite/views.hpp"

namespace test_ops {
namespace {

/// The ops that a careless matcher could take for this one.
std::vector<std::string> siblings_of(const std::string& head) {
  static const std::vector<std::vector<std::string>> groups = {{"add", "mul", "sub"},
                                                               {"rms_norm", "norm", "l2_norm"},
                                                               {"silu", "sigmoid", "tanh"},
                                                               {"gelu", "relu", "softplus"},
                                                               {"swiglu", "geglu", "reglu"},
                                                               {"sqr", "abs"},
                                                               {"sin", "cos"},
                                                               {"sum_rows", "mean"}};
  for (std::vector<std::string> group : groups) {
    if (std::erase(group, head) > 0) return group;
  }
  return {};
}

/// Values that differ enough to show, of which an op takes at least one. None for a list or a name.
std::vector<std::string> other_numbers(const std::string& text) {
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return {};
  if (std::abs(value) > 1e9) return {"0.5"};
  return {fmt::format("{:.6g}", 2 * value + (std::abs(value) < 2 ? 1 : 0)), value > 2 ? "2" : "0"};
}

class Variations {
 public:
  explicit Variations(const GraphCase& original)
      : script_(original.script()), tensors_(original.lowered().tensors) {}

  std::vector<Script> near_misses() {
    // A long chain repeats itself, so only its ends are varied.
    constexpr size_t longest = 16;
    const size_t count = script_.statements.size();
    for (size_t i = 0; i < count; ++i) {
      if (count > longest && i > 2 && i + 4 < count) continue;
      const Statement& statement = script_.statements[i];
      if (statement.is_input()) {
        vary_input(i);
      } else if (std::ranges::count(view_heads, statement.head) == 0) {
        add_readers(i);
        vary_operands(i);
        vary_op(i, "");
      }
    }
    return std::move(made_);
  }

  std::vector<Script> sequences() {
    for (size_t i = 0; i < script_.statements.size(); ++i) {
      const Statement& statement = script_.statements[i];
      if (statement.is_input()) continue;
      vary_op(i, arrow);
      vary_addresses(i);
    }
    return std::move(made_);
  }

  std::vector<Script> bf16_forms() {
    for (size_t i = 0; i < script_.statements.size(); ++i) {
      const Statement& input = script_.statements[i];
      if (input.is_input() && input.head == "f32") copy_of(i).head = "bf16";
    }
    return std::move(made_);
  }

  std::vector<Script> type_changes() {
    for (size_t i = 0; i < script_.statements.size(); ++i) {
      if (script_.statements[i].is_input()) vary_type_alone(i);
    }
    return std::move(made_);
  }

 private:
  std::string unused(std::string name) {
    while (script_.find(name) != nullptr) name += '2';
    return name;
  }

  Script& copy() { return made_.emplace_back(script_); }
  Statement& copy_of(size_t index) { return copy().statements[index]; }
  const Shape& shape_of(const std::string& name) const { return tensors_.at(name).layout.shape; }

  static void insert(Script& script, size_t index, Statement statement) {
    script.statements.insert(script.statements.begin() + static_cast<ptrdiff_t>(index),
                             std::move(statement));
  }

  /// Another type, gaps between its rows or batches, an offset, and columns in place of rows.
  void vary_input(size_t index) {
    const Statement& input = script_.statements[index];
    const Type& type = tensors_.at(input.name).layout.type;
    for (const char* other : {"f32", "f16", "i32"}) {
      if (other != type.name && type_named(other).integer() == type.integer())
        copy_of(index).head = other;
    }
    if (type.integer() || type.quantized()) return;
    const auto [lanes, rows, batches, outer] = shape_of(input.name);
    const auto seen_in = [&](const Shape& whole, const std::string& head,
                             const std::map<std::string, std::string>& parameters) {
      Script& script = copy();
      script.statements[index] = {input.name, head, {whole_}, parameters};
      insert(script, index, {whole_, input.head, shape_words(whole)});
    };
    const std::string own = shape_list(shape_of(input.name));
    seen_in({lanes + 4, rows, batches, outer}, "view", {{"ne", own}});
    seen_in({lanes, rows + 8, batches, outer}, "view", {{"ne", own}, {"at", "[0,8]"}});
    seen_in({lanes, batches, rows, outer}, "permute", {{"axes", "[0,2,1,3]"}});
    if (rows > 1) seen_in({rows, lanes, batches, outer}, "transpose", {});
  }

  /// Another node needs the intermediate, or the caller does, or a stranger stands in between.
  void add_readers(size_t index) {
    const Statement& statement = script_.statements[index];
    if (!script_.is_read(statement.name)) return;
    copy().kept.push_back(statement.name);
    const Statement reader{other_, "neg", {statement.name}};
    copy().statements.push_back(reader);
    insert(copy(), index + 1, reader);
    Script& viewed = copy();
    viewed.statements.push_back({part_,
                                 "view",
                                 {statement.name},
                                 {{"ne", shape_list({shape_of(statement.name)[0], 1, 1, 1})}}});
    viewed.statements.push_back({other_, "cont", {part_}});
    Script& parted = copy();
    insert(parted, index + 1, {other_, "neg", {stranger_}});
    insert(parted, index + 1, {stranger_, "f32", shape_words(shape_of(statement.name))});
  }

  /// Each broadcast, the other order, one operand twice, and an input in place of an intermediate.
  void vary_operands(size_t index) {
    const Statement& statement = script_.statements[index];
    const std::vector<std::string>& operands = statement.operands;
    const auto with_input = [&](size_t operand, const Shape& shape) -> Statement& {
      Script& script = copy();
      script.statements[index].operands[operand] = fresh_;
      insert(script, index, {fresh_, "f32", shape_words(shape)});
      script.drop_unread_inputs();
      return *script.find(statement.name);
    };
    const auto swap = [](Statement& node) { std::swap(node.operands[0], node.operands[1]); };
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!script_.find(operands[i])->is_input()) with_input(i, shape_of(operands[i]));
    }
    if (operands.size() != 2 || shape_of(operands[0]) != shape_of(statement.name)) return;
    const auto [lanes, rows, batches, outer] = shape_of(operands[0]);
    for (const Shape& shape : {Shape{1, 1, 1, 1},
                               {lanes, 1, 1, 1},
                               {1, rows, 1, 1},
                               {lanes, rows, 1, 1},
                               {lanes, 1, batches, 1},
                               {lanes, 1, 1, outer},
                               {(lanes + 1) / 2, rows, 1, 1},
                               {lanes, rows, batches, outer}})
      with_input(1, shape);
    swap(copy_of(index));
    swap(with_input(1, {lanes, rows, batches, outer}));
    swap(with_input(1, {lanes, 2 * rows, batches, outer}));
    swap(with_input(1, {2 * lanes, rows, batches, outer}));
    copy_of(index).operands[1] = operands[0];
    made_.back().drop_unread_inputs();
  }

  /// With an arrow as the `link`, the change is made only in the earlier graph.
  void vary_op(size_t index, std::string_view link) {
    const Statement& statement = script_.statements[index];
    const auto changed = [&](const std::string& other, const std::string& own) {
      return link.empty() ? other : fmt::format("{}{}{}", other, link, own);
    };
    for (const std::string& sibling : siblings_of(statement.head)) {
      copy_of(index).head = changed(sibling, statement.head);
      if (!link.empty()) break;
    }
    for (const auto& [key, value] : statement.parameters) {
      if (key == "view") continue;
      for (const std::string& other : other_numbers(value)) {
        if (other != value) copy_of(index).parameters[key] = changed(other, value);
      }
    }
    if (link.empty()) copy_of(index).parameters["inplace"] = "1";
  }

  void vary_type_alone(size_t index) {
    const Type& own = tensors_.at(script_.statements[index].name).layout.type;
    for (const Type& other : known_types()) {
      if (other != own && !other.integer() && !own.integer() &&
          other.block_size == own.block_size && other.block_bytes == own.block_bytes)
        copy_of(index).head = fmt::format("{}{}{}", other.name, arrow, own.name);
    }
  }

  /// A twin of an input, or another offset in the same one.
  void vary_addresses(size_t index) {
    const Statement& statement = script_.statements[index];
    for (size_t i = 0; i < statement.operands.size(); ++i) {
      Statement twin = *script_.find(statement.operands[i]);
      if (!twin.is_input()) continue;
      Script& script = copy();
      script.statements[index].operands[i] = fmt::format("{}{}{}", twin_, arrow, twin.name);
      twin.name = twin_;
      insert(script, index, twin);
    }
    if (const auto start = statement.parameters.find("at"); start != statement.parameters.end()) {
      std::string moved = start->second;
      copy_of(index).parameters["at"] =
          moved.insert(moved.rfind(',') + 1, fmt::format("0{}", arrow));
    }
  }

  Script script_;
  const std::map<std::string, View>& tensors_;
  std::vector<Script> made_;
  // The names of added statements. The original may itself be a variation.
  const std::string whole_ = unused("whole");
  const std::string part_ = unused("part");
  const std::string other_ = unused("other");
  const std::string stranger_ = unused("stranger");
  const std::string fresh_ = unused("fresh");
  const std::string twin_ = unused("twin");
};

}  // namespace

std::vector<Script> near_misses(const GraphCase& pattern) {
  return Variations(pattern).near_misses();
}

std::vector<Script> bf16_forms(const GraphCase& pattern) {
  return Variations(pattern).bf16_forms();
}

std::vector<Script> sequences_into(const GraphCase& later) {
  return Variations(later).sequences();
}

std::vector<Script> type_changes_into(const GraphCase& later) {
  return Variations(later).type_changes();
}

std::optional<GraphCase> if_usual(const Script& script) {
  const auto is_usual = [](const Node& node) {
    return !node.op->multiplies() || node.type(1) == Type{} ||
           (node.type(1).name == "f16" && node.type(0).name == "f16");
  };
  auto made = GraphCase::if_judged(script, known_types());
  if (made && !std::ranges::all_of(made->lowered().graph.nodes, is_usual)) made.reset();
  return made;
}

}  // namespace test_ops
