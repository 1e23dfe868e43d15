#include "ops/movement/get_rows.hpp"

#include "ops/require.hpp"

namespace test_ops {

Fields GetRows::fields() {
  return {{"type", &type, Shown::always},
          {"n", &n, Shown::always},
          {"m", &m, Shown::always},
          {"r", &r, Shown::always},
          {"be1", &be1},
          {"be2", &be2},
          {"v", &v},
          later_key("vs0", &vs0),
          later_key("offset_cols", &offset_cols)};
}

bool GetRows::assign_alias(std::string_view key, std::string_view value) {
  if (key == "b") be1 = parse_integer(value);
  return key == "b";
}

Graph GetRows::graph() const {
  const int64_t picked = v ? r / 2 : r;
  require_positive("n, m, be1, be2 and the rows that are picked",
                   std::array{n, m, be1, be2, picked});
  require_counts("offset_cols", {offset_cols}, 0);
  require(vs0 || offset_cols == 0, "offset_cols needs vs0=1");
  for (const int64_t lanes : {n, offset_cols}) require_whole_blocks(type, lanes);
  const int64_t offset_rows = vs0 ? 3 : 0;
  Graph result;
  View table = result.add_corner("table", type, {n + offset_cols, m + offset_rows, be1, be2},
                                 {n, m, be1, be2});
  table.offset = type.bytes(offset_cols) + offset_rows * table.layout.strides[1];
  result.inputs = {table, result.add_corner("numbers", type_named("i32"), {r, be1, be2, 1},
                                            {picked, be1, be2, 1})};
  return single_node(ops::get_rows, std::move(result), *this);
}

void GetRows::generate(const Sample& sample) const {
  draw_moved_values(sample, 0, type);
  draw_row_numbers(sample, 1, m, false);
}

std::vector<GetRows> GetRows::suite(const SuiteRequest& request) {
  std::vector<GetRows> cases;
  if (request.size == SuiteSize::timing) return cases;
  Types types = request.types;
  types.push_back(type_named("i32"));
  for (const Type& type : types) cases.push_back({type, whole_blocks(type, 256), 5, 4, 2});
  if (request.size == SuiteSize::classic || request.size == SuiteSize::quick) return cases;
  // Odd counts of blocks, with all dimensions unequal.
  for (const Type& type : types) {
    cases.push_back({type, type.block_size, 11, 7});
    cases.push_back({type, type.quantized() ? 3 * type.block_size : 37, 11, 10, 3, 2, true});
  }
  RoundRobin<Type> turns(
      {Type{}, type_named("f16"), type_named("q4_0"), type_named("bf16"), type_named("q8_0")});
  for (const int64_t size : tile_edges(request.thorough() ? 1 << 16 : 2048, request.thorough())) {
    const Type type = turns.next();
    cases.push_back({type, whole_blocks(type, size), 7, 3});
    if (size <= 513) cases.push_back({type, whole_blocks(type, 3), 7, size});
  }
  // Numbers past 2^16, and counts that a grid cannot hold.
  for (const Type& type : {Type{}, type_named("f16"), type_named("q4_0")})
    cases.push_back({type, whole_blocks(type, 2), 70001, 9});
  cases.insert(cases.end(),
               {{Type{}, 2, 7, 65537}, {Type{}, 2, 2, 1, 65537}, {Type{}, 2, 2, 1, 257, 257}});
  if (request.thorough()) cases.push_back({Type{}, 1, (1 << 24) + 3, 9});
  return cases;
}

}  // namespace test_ops
