// The cases of CPY, CONT and DUP. Each rule hunts one kind of bug.
#include <algorithm>

#include "ops/cases/case.hpp"
#include "ops/movement/copy.hpp"

namespace test_ops {
namespace {

Types plain_types() {
  return {Type{}, type_named("f16"), type_named("bf16")};
}

std::vector<Shape> all_permutations() {
  std::vector<Shape> orders;
  for (Shape order{0, 1, 2, 3}; std::ranges::next_permutation(order).found;)
    orders.push_back(order);
  return orders;
}

/// The tails of a transposing kernel's tiles, and counts that a grid cannot hold.
std::vector<Shape> copy_shapes(const SuiteRequest& request) {
  std::vector<Shape> shapes;
  RoundRobin<int64_t> others({33, 1, 7, 64, 31});
  RoundRobin<int64_t> batches({1, 9, 2});
  for (const int64_t size : tile_edges(request.thorough() ? 4096 : 256, request.thorough())) {
    shapes.push_back({size, others.next(), batches.next(), 1});
    shapes.push_back({others.next(), size, 1, 1});
  }
  for (size_t axis = 0; axis < 4; ++axis) {
    Shape& shape = shapes.emplace_back(Shape{2, 2, 1, 1});
    shape[axis] = 65537;
  }
  if (request.thorough()) shapes.push_back({2, 2097153, 1, 1});
  return shapes;
}

/// Each way between the two types that is defined.
void add_conversions(const Type& one, const Type& other, const Cpy& like, std::vector<Cpy>& cases) {
  for (const auto& [from, to] : {std::pair(one, other), {other, one}}) {
    Cpy op = like;
    op.type_src = from;
    op.type_dst = to;
    if (missing_variant(op).empty()) cases.push_back(op);
  }
}

}  // namespace

std::vector<Cpy> Cpy::suite(const SuiteRequest& request) {
  std::vector<Cpy> cases;
  if (request.size == SuiteSize::timing) return cases;
  Types types = request.types;
  types.push_back(type_named("i32"));
  for (const Type& type : types)
    add_conversions(Type{}, type, {.ne_src = {whole_blocks(type, 256), 4, 3, 2}}, cases);
  if (request.size == SuiteSize::classic || request.size == SuiteSize::quick) return cases;

  for (const Type& type : types) {
    // Odd counts of blocks, with all four dimensions unequal.
    const Shape shape = {type.quantized() ? 3 * type.block_size : 37, 5, 3, 2};
    for (const Type& other : {type, Type{}, type_named("f16"), type_named("bf16")})
      add_conversions(type, other, {.ne_src = shape, .permute_src = {0, 2, 1, 3}}, cases);
    add_conversions(type, Type{}, {.ne_src = {type.block_size, 1, 1, 1}}, cases);
    add_conversions(type, Type{}, {.ne_src = shape, .ne_dst = {5 * shape[0], 2, 3, 1}}, cases);
    cases.push_back({type, type, shape});
    cases.push_back({.type_src = type,
                     .type_dst = type,
                     .ne_src = shape,
                     .permute_src = {0, 3, 1, 2},
                     .permute_dst = {0, 2, 1, 3}});
  }
  // Each block is made from several source rows.
  cases.push_back(
      {.type_dst = type_named("q8_0"), .ne_src = {16, 6, 1, 1}, .ne_dst = {32, 3, 1, 1}});
  RoundRobin<Type> sources(plain_types());
  RoundRobin<Type> targets(
      {Type{}, type_named("f16"), type_named("bf16"), Type{}, type_named("f16")});
  const auto add = [&](const Shape& shape) -> Cpy& {
    return cases.emplace_back(Cpy{sources.next(), targets.next(), shape});
  };
  for (const Shape& order : all_permutations()) {
    add({7, 5, 3, 2}).permute_src = order;
    add({7, 5, 3, 2}).permute_dst = order;
    // The stride of a dimension of 1 says nothing.
    add({33, 1, 5, 1}).permute_src = order;
    Cpy& reshaped = add({7, 5, 3, 2});
    reshaped.permute_src = order;
    reshaped.ne_dst = {6, 7, 1, 5};
  }
  // Into a slice of a cache.
  for (const Shape& whole : {Shape{38, 5, 3, 2}, {37, 9, 3, 2}, {37, 5, 4, 2}, {64, 6, 4, 3}}) {
    for (const Type& type : plain_types())
      cases.push_back({.type_dst = type, .ne_src = {37, 5, 3, 2}, .dst_alloc = whole});
  }
  RoundRobin<bool> transposed({true, false, true});
  for (const Shape& shape : copy_shapes(request)) add(shape).src_transpose = transposed.next();
  return cases;
}

std::vector<DenseCopy> DenseCopy::suite(const SuiteRequest& request) const {
  std::vector<DenseCopy> cases;
  if (request.size == SuiteSize::timing) return cases;
  Types types = plain_types();
  types.insert(types.end(), {type_named("i32"), type_named("i16")});
  for (const Type& stored : types) {
    cases.push_back({name, {10, 10, 10, 1}, stored});
    cases.push_back({name, {33, 5, 7, 2}, stored, false, {0, 2, 1, 3}});
    if (is_cont()) cases.push_back({name, {2, 3, 5, 7}, stored, true});
  }
  if (request.size == SuiteSize::classic || request.size == SuiteSize::quick) return cases;
  RoundRobin<Type> turns({types[0], types[1], types[0], types[2], types[3]});
  for (const Shape& order : all_permutations()) {
    cases.push_back({name, {7, 5, 3, 2}, turns.next(), false, order});
    cases.push_back({name, {33, 1, 35, 1}, turns.next(), false, order});
  }
  for (const Shape& shape : copy_shapes(request)) cases.push_back({name, shape, turns.next()});
  return cases;
}

}  // namespace test_ops
