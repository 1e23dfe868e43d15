// The ARGMAX cases of each suite. Each rule hunts one kind of bug.

#include "ops/selection/argmax.hpp"

namespace test_ops {

std::vector<Argmax> Argmax::suite(const SuiteRequest& request) {
  std::vector<Argmax> cases;
  const auto add = [&](int64_t lanes, int64_t rows) {
    cases.push_back({.ne = {lanes, rows, 1, 1}});
  };
  if (request.size == SuiteSize::timing) return {{.ne = {32000, 512, 1, 1}}};
  add(32, 513);
  for (const int64_t lanes : {100, 1024, 2000, 5438}) add(lanes, 10);
  if (request.size == SuiteSize::classic || request.size == SuiteSize::quick) return cases;

  for (const int64_t lanes : tile_edges(request.thorough() ? 1 << 20 : 1 << 14, true))
    add(lanes, lanes > 2100 ? 5 : 15);
  for (const int64_t vocabulary : {32000, 32001, 50257, 65537, 128256, 151936, 262147})
    add(vocabulary, 5);
  for (const Shape& ne : row_count_edges(request, 9)) {
    if (ne[2] * ne[3] == 1) add(ne[0], ne[1]);
  }
  // Positions past 2^24, which a float cannot hold; then offsets past 2^31.
  if (request.thorough()) {
    add((1 << 24) + 4, 2);
    add(262147, 8193);
  }
  return cases;
}

}  // namespace test_ops
