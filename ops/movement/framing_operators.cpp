// The operators that pad a tensor, mask it, or cut it into windows.
#include "ops/graph/checks.hpp"
#include "ops/graph/operators.hpp"
#include "ops/movement/movement.hpp"

namespace test_ops {
namespace {

Layout padded_result(const Node& node) {
  Shape shape = node.shape(0);
  for (size_t i = 0; i < padding_names.size(); ++i) {
    require_counts("each padding", {node.integer(padding_names[i])}, 0);
    shape[i / 2] += node.integer(padding_names[i]);
  }
  return shaped(node, shape);
}

Layout reflected_result(const Node& node) {
  const int64_t before = node.integer("pad_0");
  const int64_t after = node.integer("pad_1");
  Shape shape = node.shape(0);
  require_counts("each padding", {before, after}, 0);
  require(std::max(before, after) < shape[0], "each padding must be shorter than a row");
  shape[0] += before + after;
  return shaped(node, shape);
}

Layout rolled_result(const Node& node) {
  for (size_t axis = 0; axis < shift_names.size(); ++axis) {
    const int64_t shift = node.integer(shift_names[axis]);
    require(shift < node.shape(0)[axis] && shift > -node.shape(0)[axis],
            "each shift must be smaller than its dimension");
  }
  return like_first(node);
}

Layout diagonal_result(const Node& node) {
  const auto [lanes, rows, batches, outer] = node.shape(0);
  require(rows == 1, "the second dimension must be 1");
  return shaped(node, {lanes, lanes, batches, outer});
}

Layout distances_result(const Node& node) {
  const int64_t side = (node.shape(0)[1] + 1) / 2;
  require_shape(node, 0, {node.shape(0)[0], 2 * side - 1, 1, 1});
  return shaped(node, {node.shape(0)[0], side, side, 1});
}

Layout position_bias_result(const Node& node) {
  const auto [side, width, height, heads] = node.shape(1);
  require_shape(node, 0, {checked_product({side, side}), width * height, heads, 1});
  require_shape(node, 2, node.shape(1));
  return like_first(node);
}

Layout image_result(const Node& node) {
  const Shape image = {node.shape(0)[0], node.integer("w0"), node.integer("h0"), 1};
  require_shape(node, 0, windows_of(image, node.integer("w")));
  return shaped(node, image);
}

/// What the picks of a TOP_K_MASK choose among: blocks, scored cells, or cells.
int64_t count_of_picks(const Node& node) {
  return node.has(3) ? node.shape(3)[1] : node.shape(node.has(2) ? 2 : 0)[0];
}

Layout sparse_mask_result(const Node& node) {
  enum : size_t { mask, picks, scores, blocks, extra };
  const Type& numbers = type_named("i32");
  const auto [top, queries, heads, streams] = node.shape(picks);
  const Shape result = {node.shape(mask)[0], queries, heads, streams};
  const auto length = [&](size_t input) { return node.has(input) ? node.shape(input)[0] : 0; };
  require_repeats("each size of the mask must divide that of the picks", node.shape(mask), result);
  require_operand(node, picks, numbers, node.shape(picks));
  require_operand(node, scores, Type{}, {count_of_picks(node), queries, heads, streams});
  require_operand(node, blocks, numbers, {length(blocks), count_of_picks(node), 1, 1});
  require_operand(node, extra, numbers, {length(extra), queries, heads, streams});
  return shaped(node, result);
}

}  // namespace

Shape windows_of(const Shape& image, int64_t side) {
  require_counts("w and each size", {side, image[0], image[1], image[2]});
  require(image[3] == 1, "there must be one image, with a last dimension of 1");
  return {image[0], side, side, windows_across(image[1], side) * windows_across(image[2], side)};
}

const Operator ops::pad{
    .name = "PAD",
    .family = Family::movement,
    .summary = "Pads each dimension with zeros, or with what lies at its other end",
    .operands = {{"x", Strides::any}},
    .attributes = {{"lp0", 0},
                   {"rp0", 0},
                   {"lp1", 0},
                   {"rp1", 0},
                   {"lp2", 0},
                   {"rp2", 0},
                   {"lp3", 0},
                   {"rp3", 0},
                   {"circular", false}},
    .result = padded_result,
    .types = {"f32"}};

const Operator ops::pad_reflect_1d{
    .name = "PAD_REFLECT_1D",
    .family = Family::movement,
    .summary = "Each row goes on as its mirror image, without repeating the value at its end",
    .operands = {{"x", Strides::dense}},
    .attributes = {{"pad_0", 10}, {"pad_1", 9}},
    .result = reflected_result,
    .types = {"f32"}};

const Operator ops::roll{
    .name = "ROLL",
    .family = Family::movement,
    .summary = "Shifts each dimension around",
    .operands = {{"x"}},
    .attributes = {{"shift0", 3}, {"shift1", -2}, {"shift3", 1}, {"shift4", -1}},
    .result = rolled_result,
    .types = {"f32"}};

const Operator ops::tri{.name = "TRI",
                        .family = Family::movement,
                        .summary = "Keeps a triangle of each matrix, and puts zeros in the rest",
                        .operands = {{"x", Strides::dense}},
                        .attributes = {{"tri_type", 0, triangle_kinds}},
                        .result =
                            [](const Node& node) {
                              require(node.shape(0)[0] == node.shape(0)[1],
                                      "the matrices must be square");
                              return like_first(node);
                            },
                        .types = {"f32", "f16", "bf16"}};

const Operator ops::diag{.name = "DIAG",
                         .family = Family::movement,
                         .summary = "Each row becomes the diagonal of a matrix",
                         .operands = {{"x", Strides::dense}},
                         .result = diagonal_result,
                         .types = {"f32", "f16", "bf16"}};

const Operator ops::diag_mask_inf{
    .name = "DIAG_MASK_INF",
    .family = Family::movement,
    .summary = "Row j keeps its first n_past + j + 1 lanes; the others become -inf or -FLT_MAX",
    .operands = {{"x", Strides::dense}},
    .attributes = {{"n_past", 5}},
    .result =
        [](const Node& node) {
          require_counts("n_past", {node.integer("n_past")}, 0);
          return like_first(node);
        },
    .types = {"f32"},
    .traits = {Trait::several_answers, Trait::makes_masked},
    .trained = {0}};

const Operator ops::fill{.name = "FILL",
                         .family = Family::movement,
                         .summary = "Each element becomes c",
                         .operands = {{"x", Strides::dense}},
                         .attributes = {{"c", 0.0F}},
                         .result = like_first,
                         .types = {"f32", "f16"},
                         .in_place = InPlace::allowed,
                         .traits = {Trait::makes_masked}};

const Operator ops::win_part{
    .name = "WIN_PART",
    .family = Family::movement,
    .summary = "Cuts an image into windows of w by w, and fills up the last with zeros",
    .operands = {{"x", Strides::dense}},
    .attributes = {{"w", 4}},
    .result =
        [](const Node& node) { return shaped(node, windows_of(node.shape(0), node.integer("w"))); },
    .types = {"f32"}};

const Operator ops::win_unpart{.name = "WIN_UNPART",
                               .family = Family::movement,
                               .summary = "Joins windows of w by w into an image of w0 by h0",
                               .operands = {{"x", Strides::dense}},
                               .attributes = {required("w0"), required("h0"), {"w", 4}},
                               .result = image_result,
                               .types = {"f32"}};

const Operator ops::get_rel_pos{
    .name = "GET_REL_POS",
    .family = Family::movement,
    .summary = "For each pair of points on a line, the row of a table for their distance",
    .operands = {{"table", Strides::dense}},
    .result = distances_result,
    .types = {"f16"}};

const Operator ops::add_rel_pos{
    .name = "ADD_REL_POS",
    .family = Family::movement,
    .summary =
        "Adds to the score of each key in a square one bias for its column, and one for its row",
    .operands = {{"x", Strides::dense}, {"by column", Strides::dense}, {"by row", Strides::dense}},
    .result = position_bias_result,
    .types = {"f32"},
    .in_place = InPlace::allowed};

const Operator ops::top_k_mask{
    .name = "TOP_K_MASK",
    .family = Family::movement,
    .summary = "Keeps the cells of a mask that each row has picked, and makes the others -inf",
    .operands = {{"mask", Strides::whole_rows, OperandRole::mask},
                 {.name = "picks",
                  .strides = Strides::any,
                  .role = OperandRole::picks,
                  .bound = count_of_picks},
                 {"scores", Strides::any, OperandRole::values, true},
                 {"blocks", Strides::any, OperandRole::picks, true},
                 {"extra", Strides::any, OperandRole::picks, true}},
    .result = sparse_mask_result,
    .types = {"f32", "f16"},
    .traits = {Trait::makes_masked},
    .bound = [](const Node& node) { return node.shape(0)[0]; }};

}  // namespace test_ops
