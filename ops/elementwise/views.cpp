#include "ops/elementwise/elementwise.hpp"
#include "ops/require.hpp"

namespace test_ops {

Field row_layout_field(int64_t& layout, Shown shown) {
  static constexpr std::array<Choice, 3> layouts = {
      {{"dense", dense_rows}, {"corner", corner_rows}, {"odd", odd_rows}}};
  return {"v", &layout, shown, false, layouts};
}

View add_rows(Graph& graph, std::string name, const Type& type, const Shape& shape, int64_t layout,
              const Shape& growth) {
  require(layout >= dense_rows && layout <= odd_rows, "v must be 0 (dense), 1 (corner) or 2 (odd)");
  Shape whole = layout == corner_rows ? scaled_shape(shape, growth) : shape;
  require(whole[0] < INT64_MAX, "the sizes overflow 64 bits");
  whole[0] += layout == odd_rows ? 1 : 0;
  return graph.add_corner(std::move(name), type, whole, shape);
}

}  // namespace test_ops
