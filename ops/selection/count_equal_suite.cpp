// The COUNT_EQUAL cases of each suite. Each rule hunts one kind of bug.

#include "ops/selection/count_equal.hpp"

namespace test_ops {

std::vector<CountEqual> CountEqual::suite(const SuiteRequest& request) {
  std::vector<CountEqual> cases;
  const auto integers = [&](const Shape& shape) { cases.push_back({type_named("i32"), shape}); };
  const auto argmax = [&](int64_t lanes, int64_t rows) {
    cases.push_back({Type{}, {lanes, rows, 1, 1}});
  };

  if (request.size == SuiteSize::timing) return {{type_named("i32"), {1 << 28, 1, 1, 1}}};
  argmax(4, 500);
  argmax(4, 5000);
  if (request.size == SuiteSize::classic) return cases;
  argmax(1025, 9);
  for (const int64_t length : {1, 33, 527, 70001}) integers({length, 1, 1, 1});
  integers({37, 11, 1, 1});
  if (request.size == SuiteSize::quick) return cases;

  // Tails, and work divided by the size of the device.
  for (const Sizes& lengths : {tile_edges(1 << 17, true), device_edges(request)}) {
    for (const int64_t length : lengths) integers({length, 1, 1, 1});
  }
  for (const int64_t size : tile_edges(2048, true)) {
    integers({3, size, 1, 1});
    argmax(size, 16);
    argmax(3, size);
  }
  // Rows split over dimensions 2 and 3.
  for (const Shape& shape : {Shape{4, 5, 2, 1},
                             {4, 5, 1, 3},
                             {7, 5, 3, 2},
                             {2, 3, 5, 7},
                             {1, 1, 9, 4},
                             {33, 17, 9, 5}}) {
    integers(shape);
  }
  for (const int64_t size : launch_edges) {
    for (size_t axis = 1; axis < 4; ++axis) {
      Shape shape = {2, 1, 1, 1};
      shape[axis] = size;
      integers(shape);
    }
    argmax(2, size);
    argmax(size, 8);
  }
  // An odd count past 2^24, which a float cannot hold; then one past 2^31.
  integers({(1 << 24) + 3, 1, 1, 1});
  if (request.thorough()) integers({65537, 32769, 1, 1});
  return cases;
}

}  // namespace test_ops
