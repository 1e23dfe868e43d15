#include "ops/cases/suite_rules.hpp"

#include <set>

namespace test_ops {

Types kernel_families(const SuiteRequest& request) {
  if (request.thorough()) return request.types;
  Types families;
  for (const char* name : {"f32", "f16", "bf16", "q4_0", "q5_1", "q8_0", "q4_K"})
    families.push_back(type_named(name));
  return families;
}

Sizes around(const Sizes& centres) {
  std::set<int64_t> sizes;
  for (const int64_t centre : centres) sizes.insert({centre - 1, centre, centre + 1});
  sizes.erase(0);
  return {sizes.begin(), sizes.end()};
}

Sizes tile_edges(int64_t largest, bool dense) {
  Sizes centres;
  for (int64_t size = 2; size <= largest; size *= 2) {
    centres.push_back(size);
    if (dense && size < largest) centres.push_back(size / 2 * 3);
  }
  return around(centres);
}

Sizes device_edges(const SuiteRequest& request) {
  // T4, RTX 3090, V100, A100, H100 PCIe, RTX 4090, H100 SXM, B200, RTX 5090.
  Sizes counts = {40, 82, 80, 108, 114, 128, 132, 148, 170};
  if (request.parallel_units > 0) counts.push_back(request.parallel_units);
  Sizes centres;
  for (const int64_t count : counts) {
    for (const int64_t multiple : {1, 2, 4, 8}) centres.push_back(count * multiple);
  }
  return around(centres);
}

std::vector<Shape> row_count_edges(const SuiteRequest& request, int64_t lanes) {
  std::vector<Shape> shapes;
  for (const Sizes& counts : {tile_edges(512, false), device_edges(request)}) {
    for (const int64_t rows : counts) shapes.push_back({lanes, rows, 1, 1});
  }
  for (const int64_t size : {1025, 65537}) {
    shapes.insert(shapes.end(), {{lanes, size, 1, 1}, {lanes, 1, size, 1}, {lanes, 1, 1, size}});
  }
  return shapes;
}

std::vector<Shape> edge_shapes(const SuiteRequest& request, int64_t shortest_row) {
  std::vector<Shape> shapes = {{37, 5, 3, 2}};
  for (const int64_t lanes : tile_edges(request.thorough() ? 1 << 16 : 1024, request.thorough())) {
    if (lanes >= shortest_row) shapes.push_back({lanes, 3, 1, 1});
  }
  const int64_t lanes = std::max<int64_t>(shortest_row, 2);
  for (const int64_t rows : request.thorough() ? device_edges(request) : Sizes{1, 7, 33, 129})
    shapes.push_back({lanes + 3, rows, 1, 1});
  for (const int64_t size : {1025, 65537}) {
    shapes.insert(shapes.end(), {{lanes, size, 1, 1}, {lanes, 1, size, 1}, {lanes, 1, 1, size}});
  }
  return shapes;
}

}  // namespace test_ops
