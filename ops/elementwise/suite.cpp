// The shapes that each elementwise op is tried on. Each rule hunts one kind of bug.
#include "ops/elementwise/elementwise.hpp"

namespace test_ops {

std::vector<ElementwiseForm> elementwise_forms(const SuiteRequest& request) {
  const Type f32;
  const Type& f16 = type_named("f16");
  if (request.size == SuiteSize::timing) return {};
  std::vector<ElementwiseForm> forms;
  for (const Type& type : {f32, f16}) {
    forms.push_back({type, {128, 2, 2, 2}});
    forms.push_back({type, {5, 7, 3, 2}, corner_rows});
  }
  if (request.size == SuiteSize::classic || request.size == SuiteSize::quick) return forms;

  for (const Type& type : {f32, f16}) {
    // Room for every f16 value.
    forms.push_back({type, {257, 248, 1, 1}});
    // All four dimensions are unequal, and rows are longer than a vector.
    for (const RowLayout layout : {dense_rows, corner_rows, odd_rows})
      forms.push_back({type, {37, 5, 3, 2}, layout});
    forms.push_back({type, {67, 1, 3, 1}, odd_rows});
    forms.push_back({type, {37, 5, 3, 2}, dense_rows, true});
  }
  // Tails of vectors and of thread blocks, in rows and in whole tensors.
  RoundRobin<Type> types({f32, f32, f16, f32, f16});
  RoundRobin<int64_t> rows({1, 3});
  for (const int64_t length : tile_edges(request.thorough() ? 1 << 16 : 1024, request.thorough()))
    forms.push_back({types.next(), {length, length < 8 ? 7 : rows.next(), 1, 1}});
  // A count of rows, heads or batches that a grid or a 16-bit counter cannot hold.
  for (size_t axis = 1; axis < 4; ++axis) {
    for (const int64_t size : {1025, 65537}) {
      if (size > 1025 && axis == 2 && !request.thorough()) continue;
      ElementwiseForm& form =
          forms.emplace_back(ElementwiseForm{f32, {size > 1025 ? 1 : 3, 1, 1, 1}});
      form.shape[axis] = size;
    }
  }
  if (!request.thorough()) return forms;
  for (const int64_t count : device_edges(request))
    forms.push_back({types.next(), {9, count, 1, 1}});
  // Positions past 2^24, which a float cannot hold.
  forms.push_back({f32, {4099, 4099, 1, 1}});
  return forms;
}

}  // namespace test_ops
