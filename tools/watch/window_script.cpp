#include "tools/watch/window_script.hpp"

#include <fmt/format.h>

#include "ops/require.hpp"
#include "tools/watch/node_statement.hpp"

namespace test_ops::watch {
namespace {

using Role = SeenTensor::Role;

int64_t element_count(const Shape& shape) {
  return checked_product({shape[0], shape[1], shape[2], shape[3]});
}

/// A tensor as a box within a dense one, whose dimensions are then permuted.
struct Box {
  Shape whole{1, 1, 1, 1};
  Shape size{};
  Shape start{};
  Shape axes{0, 1, 2, 3};
};

/// `elements` is that of the dense one; 0 for as few as will do.
Box box_of(const SeenTensor& view, int64_t elements) {
  Box box;
  const auto stride_of = [&](int64_t axis) {
    const bool matters = view.shape[axis] > 1 || (axis == 0 && view.strides[0] == view.block_bytes);
    return matters ? view.strides[axis] : INT64_MAX;
  };
  std::ranges::stable_sort(box.axes, {}, stride_of);
  require(stride_of(box.axes[0]) == view.block_bytes, "a view of it skips elements");
  int64_t inner = 1;
  for (size_t i = 0; i < box.axes.size(); ++i) {
    box.size[i] = view.shape[box.axes[i]];
    const int64_t next = i + 1 < box.axes.size() ? stride_of(box.axes[i + 1]) : INT64_MAX;
    const int64_t span = next != INT64_MAX ? next / view.block_bytes * view.block_size
                         : elements > 0    ? elements
                                           : inner * box.size[i];
    box.whole[i] = span / inner;
    require(span % inner == 0 && box.whole[i] >= box.size[i], "a view of it has uneven strides");
    inner = span;
  }
  box.start = coordinates(box.whole, view.offset / view.block_bytes * view.block_size);
  return box;
}

class WindowScript {
 public:
  WindowScript(const Window& window, Likeness likeness) : window_(window), likeness_(likeness) {}

  Script write() {
    for (int i = 0; i < std::ssize(window_.tensors); ++i) {
      const Role role = window_.tensors[i].role;
      role == Role::operand ? add_operand(i) : role == Role::view ? add_view(i) : add_node(i);
    }
    script_.drop_unread_inputs();
    std::erase_if(script_.kept, [&](const std::string& name) { return !script_.is_read(name); });
    script_.reuses_memory = likeness_ == Likeness::strides && window_.place.shares_memory;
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

  bool is_mask(int index) const {
    return std::ranges::any_of(window_.tensors, [&](const SeenTensor& node) {
      return node.role == Role::node &&
             ((node.op.text() == "SOFT_MAX" && node.sources[1] == index) ||
              (node.op.text() == "FLASH_ATTN_EXT" && node.sources[3] == index));
    });
  }

  void add_operand(int index) {
    const SeenTensor& seen = window_.tensors[index];
    const std::string name = name_at(window_, index);
    const Shape shape = operand_shape(window_, index, likeness_);
    const bool plain = likeness_ != Likeness::strides || shape != seen.shape || is_mask(index) ||
                       Layout{type_of(seen), shape, seen.strides}.is_dense();
    const Box box = plain ? Box{shape, shape} : box_of(seen, 0);
    script_.statements.push_back(
        {name + "_whole", std::string(seen.type.text()), shape_words(box.whole)});
    cut(box, name);
  }

  void add_view(int index) {
    const SeenTensor& view = window_.tensors[index];
    const SeenTensor& source = window_.tensors[view.sources[0]];
    Statement statement{name_at(window_, index),
                        in_small_letters(view.op.text()),
                        {name_at(window_, view.sources[0])}};
    if (statement.head == "reshape") statement.parameters["ne"] = shape_list(view.shape);
    if (statement.head == "permute")
      statement.parameters["axes"] =
          fmt::format("[{}]", fmt::join(std::span(view.parameters).first(4), ","));
    if (statement.head != "view") return script_.statements.push_back(statement);
    const Box box = box_of(view, element_count(source.shape));
    script_.statements.push_back({statement.name + "_whole",
                                  "reshape",
                                  statement.operands,
                                  {{"ne", shape_list(box.whole)}, {"view", "1"}}});
    cut(box, statement.name);
  }

  void add_node(int index) {
    const SeenTensor& node = window_.tensors[index];
    Statement statement = node_statement(window_, index);
    // Only the gaps in a destination make a copy another case.
    if (statement.head == "cpy" && (likeness_ != Likeness::strides ||
                                    Layout{type_of(node), node.shape, node.strides}.is_dense()))
      statement.operands.resize(1);
    if (node.visible && statement.head != "argsort" && statement.head != "top_k")
      script_.kept.push_back(statement.name);
    script_.statements.push_back(std::move(statement));
  }

  const Window& window_;
  Likeness likeness_;
  Script script_;
};

}  // namespace

Type type_of(const SeenTensor& tensor) {
  return {std::string(tensor.type.text()), tensor.block_size, tensor.block_bytes};
}

const Piece* piece_of(const Window& window, int tensor) {
  const auto found = std::ranges::find(window.pieces, tensor, &Piece::tensor);
  return found == window.pieces.end() ? nullptr : &*found;
}

bool packs_tables(const Window& window, Likeness likeness) {
  // A replay draws the rest of a table, which must not take long.
  constexpr int64_t largest_table = 1 << 22;
  return likeness == Likeness::picked ||
         std::ranges::any_of(window.pieces, [&](const Piece& piece) {
           return piece.table_axis != absent &&
                  element_count(window.tensors[piece.tensor].shape) > largest_table;
         });
}

Shape operand_shape(const Window& window, int tensor, Likeness likeness) {
  Shape shape = window.tensors[tensor].shape;
  const Piece* piece = piece_of(window, tensor);
  if (piece == nullptr) return shape;
  if (likeness == Likeness::picked) return picked_shape(shape, piece->picks);
  if (piece->table_axis != absent && packs_tables(window, likeness))
    shape[piece->table_axis] = std::ssize(piece->picks[piece->table_axis]);
  return shape;
}

std::vector<std::byte> renumbered(const Window& window, const Piece& piece) {
  std::vector<std::byte> bytes = piece.bytes;
  const auto renumber = [&]<typename Number>(Number) {
    for (size_t at = 0; at < bytes.size(); at += sizeof(Number)) {
      const auto place = std::ranges::lower_bound(piece.named_rows, load<Number>(&bytes[at]));
      store(&bytes[at], static_cast<Number>(place - piece.named_rows.begin()));
    }
  };
  if (!piece.named_rows.empty())
    window.tensors[piece.tensor].type.text() == "i64" ? renumber(int64_t{}) : renumber(int32_t{});
  return bytes;
}

Script script_of(const Window& window, Likeness likeness) {
  return WindowScript(window, likeness).write();
}

}  // namespace test_ops::watch
