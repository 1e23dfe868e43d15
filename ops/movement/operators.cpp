// The operators that copy elements, pick rows, or join tensors.
#include "ops/graph/operators.hpp"

#include "ops/graph/checks.hpp"
#include "ops/movement/movement.hpp"

namespace test_ops {
namespace {

Layout copy_result(const Node& node) {
  Layout result =
      node.has(1) ? node.layout(1) : Layout::dense(node.get<Type>("type_dst"), node.shape(0));
  require_whole_blocks(result.type, result.shape[0]);
  require(result.elements() == node.layout(0).elements(),
          "the destination must hold as many elements as the source");
  return result;
}

std::string missing_copy(const Node& node) {
  const Layout& to = node.output.layout;
  if (to.type.quantized() && node.type(0) == to.type && to.shape[0] != node.shape(0)[0])
    return "copying blocks into rows of another length";
  return missing_conversion(node.type(0), to.type);
}

Operator dense_copy(std::string_view name) {
  return {.name = name,
          .family = Family::movement,
          .summary = "A dense copy of a view",
          .operands = {{"source", Strides::any}},
          .result =
              [](const Node& node) {
                require(!node.type(0).quantized(), "{} takes no block types; CPY does",
                        node.op->name);
                return like_first(node);
              },
          .trained = {0}};
}

int64_t table_rows(const Node& node) {
  return node.shape(0)[1];
}

Layout picked_rows(const Node& node) {
  const auto [lanes, rows, batches, outer] = node.shape(0);
  const int64_t picked = node.shape(1)[0];
  require(rows <= INT32_MAX, "a table must have under 2^31 rows");
  require_operand(node, 1, type_named("i32"), {picked, batches, outer, 1});
  return Layout::dense(node.type(0).integer() ? node.type(0) : Type{},
                       {lanes, picked, batches, outer});
}

Layout cache_result(const Node& node) {
  const auto [lanes, rows, batches, outer] = node.shape(2);
  const Shape& lists = node.shape(1);
  const std::string& source = node.type(0).name;
  require(source == "f32" || source == "f16" || source == "bf16",
          "type_src must be f32, f16 or bf16");
  require(node.type(1).name == "i32" || node.type(1).name == "i64", "type_idx must be i32 or i64");
  require(lists[0] <= rows && rows <= INT32_MAX,
          "the cache must have as many rows as are written, and under 2^31");
  require_repeats("the lists of row numbers must divide the batches of the cache", lists,
                  {lists[0], batches, outer, 1});
  require_shape(node, 0, {lanes, lists[0], batches, outer});
  return node.layout(2);
}

Layout joined_result(const Node& node) {
  const int64_t axis = node.integer("dim");
  require(axis >= 0 && axis < 4, "dim must be from 0 to 3");
  Shape shape = node.shape(0);
  shape[axis] = node.shape(1)[axis];
  require_operand(node, 1, node.type(0), shape);
  shape[axis] += node.shape(0)[axis];
  return shaped(node, shape);
}

Layout inserted_result(const Node& node) {
  // That is a variant which we cannot judge.
  if (node.type(0) != node.type(1)) return like_first(node);
  const int64_t element = node.type(0).block_bytes;
  require(node.layout(0).extent() <= largest_count, "{} takes tensors of up to 1 GiB",
          node.op->name);
  const Shape strides = {element, node.integer("nb1"), node.integer("nb2"), node.integer("nb3")};
  const int64_t offset = node.integer("offset");
  require_counts("each stride and the offset", {strides[1], strides[2], strides[3], offset}, 0);
  int64_t extent = node.type(0).bytes(node.shape(1)[0]);
  for (size_t axis = 1; axis < strides.size(); ++axis) {
    const int64_t steps = node.shape(1)[axis] - 1;
    require(steps == 0 || (strides[axis] >= extent && strides[axis] % element == 0),
            "the strides must be whole elements, and keep the rows apart");
    extent += checked_product({steps, strides[axis]});
  }
  require(offset % element == 0 && offset + extent <= node.layout(0).extent(),
          "the second operand must lie within the first, from the offset on");
  return like_first(node);
}

Operator inserting(std::string_view name, std::string_view summary, TypeNames types) {
  return {.name = name,
          .family = Family::movement,
          .summary = summary,
          .operands = {{"a", Strides::dense}, {"b"}},
          .attributes = {required("nb1"), required("nb2"), required("nb3"), required("offset")},
          .result = inserted_result,
          .types = std::move(types),
          .in_place = InPlace::allowed,
          .traits = {Trait::patches_operand},
          .trained = {0, 1},
          .missing_variant = [](const Node& node) -> std::string {
            return node.type(0) == node.type(1) ? "" : "tensors of two types";
          }};
}

}  // namespace

const Operator ops::reshape{
    .name = "RESHAPE",
    .family = Family::movement,
    .summary = "The same elements in another shape",
    .operands = {{"x", Strides::dense}},
    .attributes = {required("ne", Shape{})},
    .result = [](const Node& node) { return shaped(node, node.get<Shape>("ne")); },
    .traits = {Trait::only_renames}};

const Operator ops::cpy{
    .name = "CPY",
    .family = Family::movement,
    .summary = "Copies the elements, in order, into a tensor of any type, shape and strides",
    .operands = {{"source", Strides::any}, {"out", Strides::any, OperandRole::destination, true}},
    .attributes = {{"type_dst", Type{}}},
    .result = copy_result,
    .trained = {0},
    .complete =
        [](Node& node) {
          if (node.has(1)) node.set("type_dst", node.type(1));
        },
    .missing_variant = missing_copy};

const Operator ops::cont = dense_copy("CONT");
const Operator ops::dup = dense_copy("DUP");

const Operator ops::get_rows{
    .name = "GET_ROWS",
    .family = Family::movement,
    .summary = "Picks rows of a table by their numbers, as f32; integers stay what they are",
    .operands = {{"table"}, {"numbers", Strides::whole_rows, OperandRole::row_numbers}},
    .result = picked_rows,
    .trained = {0},
    .missing_variant =
        [](const Node& node) {
          const Type& type = node.type(0);
          return type.integer() && type.name != "i32" ? "tables of " + type.name : "";
        },
    .bound = table_rows};

const Operator ops::set_rows{
    .name = "SET_ROWS",
    .family = Family::movement,
    .summary = "Writes rows into a cache, at the numbers that a list gives",
    .operands = {{"rows"},
                 {"places", Strides::any, OperandRole::distinct_row_numbers},
                 {"cache", Strides::whole_rows, OperandRole::cache}},
    .result = cache_result,
    .traits = {Trait::patches_operand},
    .missing_variant =
        [](const Node& node) { return missing_conversion(node.type(0), node.type(2)); },
    .bound = [](const Node& node) { return node.shape(2)[1]; }};

const Operator ops::concat{.name = "CONCAT",
                           .family = Family::movement,
                           .summary = "Joins two tensors along a dimension",
                           .operands = {{"a"}, {"b", Strides::any}},
                           .attributes = {{"dim", 2}},
                           .result = joined_result};

const Operator ops::repeat{.name = "REPEAT",
                           .family = Family::movement,
                           .summary = "Repeats a tensor nr times along each dimension",
                           .operands = {{"x"}},
                           .attributes = {{"nr", Shape{2, 2, 2, 2}}},
                           .result =
                               [](const Node& node) {
                                 require_positive("nr", node.get<Shape>("nr"));
                                 return shaped(node,
                                               scaled_shape(node.shape(0), node.get<Shape>("nr")));
                               },
                           .types = {"f32", "f16", "bf16", "i16", "i32"},
                           .trained = {0}};

const Operator ops::set = inserting(
    "SET", "Puts b into a view of a, whose strides and offset are in bytes", {"f32", "i32"});
const Operator ops::acc =
    inserting("ACC", "Adds b to a view of a, whose strides and offset are in bytes", {"f32"});

}  // namespace test_ops
