#include "ops/movement/set_rows.hpp"

#include "ops/require.hpp"

namespace test_ops {

Fields SetRows::fields() {
  return {on_request_if(type_src.name == "bf16", {"type_src", &type_src}),
          {"type_dst", &type_dst, Shown::always},
          {"type_idx", &type_idx},
          {"ne", ne, Shown::always},
          {"nr23", nr23},
          {"r", &r, Shown::always},
          {"v", &v}};
}

Graph SetRows::graph() const {
  require_positive("ne, nr23 and r", std::array{ne[0], ne[1], ne[2], ne[3], nr23[0], nr23[1], r});
  require(r <= ne[1], "the cache must have r rows or more");
  require_whole_blocks(type_dst, ne[0]);
  const Shape cache = scaled_shape(ne, {1, 1, nr23[0], nr23[1]});
  const int64_t used = v ? std::max<int64_t>(r / 2, 1) : r;
  Graph result;
  result.inputs = {
      result.add_corner("rows", type_src, {ne[0], r, cache[2], cache[3]},
                        {ne[0], used, cache[2], cache[3]}),
      result.add_corner("places", type_idx, {r, ne[2], ne[3], 1}, {used, ne[2], ne[3], 1}),
      result.add_storage("cache", type_dst, cache)};
  return single_node(ops::set_rows, std::move(result), *this);
}

void SetRows::generate(const Sample& sample) const {
  draw_moved_values(sample, 0, type_dst);
  draw_row_numbers(sample, 1, ne[1], true);
  draw_moved_values(sample, 2, type_dst);
}

std::vector<SetRows> SetRows::suite(const SuiteRequest& request) {
  std::vector<SetRows> cases;
  if (request.size == SuiteSize::timing) return cases;
  RoundRobin<Type> indices({type_named("i64"), type_named("i32"), type_named("i64")});
  const auto add = [&](const Type& type, Shape shape, int64_t rows) -> SetRows& {
    shape[0] = whole_blocks(type, shape[0]);
    return cases.emplace_back(SetRows{Type{}, type, indices.next(), shape, {1, 1}, rows});
  };
  for (const Type& type : encodable_types(request)) add(type, {256, 11, 1, 3}, 7);
  if (request.size == SuiteSize::classic || request.size == SuiteSize::quick) return cases;
  for (const Type& type : encodable_types(request)) {
    add(type, {3 * type.block_size, 7, 2, 3}, 4).nr23 = {3, 2};
    add(type, {1, 11, 3, 2}, 10).v = true;
    add(type, {33, 5, 2, 1}, 3).type_src = type_named("f16");
  }
  RoundRobin<Type> types({type_named("f16"), Type{}, type_named("q8_0"), type_named("bf16")});
  for (const int64_t size : tile_edges(request.thorough() ? 8192 : 512, request.thorough())) {
    add(types.next(), {size, 5, 1, 1}, 3);
    add(types.next(), {3, size + 2, 1, 1}, size);
  }
  // Row numbers past 2^16, and counts that a grid cannot hold.
  for (const int64_t rows : {9, 9, 65537}) add(type_named("f16"), {1, 70001, 1, 1}, rows);
  add(Type{}, {1, 2, 65537, 1}, 1);
  return cases;
}

}  // namespace test_ops
