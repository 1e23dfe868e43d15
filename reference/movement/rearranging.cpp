// The ops that put the elements of a tensor in other places, or among constants.
#include "ops/movement/movement.hpp"
#include "reference/families.hpp"

namespace test_ops {
namespace {

/// The index in one dimension of the input that an index of the output takes; below 0 for a zero.
using SourceIndex = int64_t (*)(const Node& node, size_t axis, int64_t index, int64_t size);

Formula gathering(SourceIndex source) {
  return [source](const Evaluation& at) {
    const Operand& input = at.inputs[0];
    const Shape& sizes = input.shape();
    std::vector<int64_t> lanes;
    for (int64_t i = 0; i < at.output.shape[0]; ++i)
      lanes.push_back(source(at.node, 0, i, sizes[0]));
    BoundedRow in;
    BoundedRow out(lanes.size());
    for (int64_t row = 0; row < at.output.rows(); ++row) {
      Shape from = at.output.coordinates_of(row);
      for (size_t axis = 1; axis < from.size(); ++axis)
        from[axis] = source(at.node, axis, from[axis], sizes[axis]);
      const bool inside = std::ranges::min(from) >= 0;
      if (inside) input.read_exactly(input.tensor().row_at(from[1], from[2], from[3]), in);
      for (size_t i = 0; i < lanes.size(); ++i) out[i] = inside && lanes[i] >= 0 ? in[lanes[i]] : 0;
      at.write(row, out);
    }
  };
}

int64_t wrapped(int64_t index, int64_t size) {
  return (index % size + size) % size;
}

int64_t repeated_index(const Node& /*node*/, size_t /*axis*/, int64_t index, int64_t size) {
  return index % size;
}

int64_t rolled_index(const Node& node, size_t axis, int64_t index, int64_t size) {
  return wrapped(index - node.integer(shift_names[axis]), size);
}

int64_t padded_index(const Node& node, size_t axis, int64_t index, int64_t size) {
  const bool circular = node.flag("circular");
  index -= node.integer(padding_names[2 * axis]);
  if (circular) return wrapped(index, size);
  return index < size ? index : -1;
}

int64_t reflected_index(const Node& node, size_t axis, int64_t index, int64_t size) {
  if (axis > 0) return index;
  index = std::abs(index - node.integer("pad_0"));
  return index < size ? index : 2 * (size - 1) - index;
}

void concatenate(const Evaluation& at) {
  const auto axis = static_cast<size_t>(at.node.integer("dim"));
  for (const size_t which : {0, 1}) {
    const Operand& input = at.inputs[which];
    for (int64_t row = 0; row < input.rows(); ++row) {
      Shape to = input.tensor().coordinates_of(row);
      if (which == 1) to[axis] += at.inputs[0].shape()[axis];
      at.copy(at.output.row_at(to[1], to[2], to[3]), to[0], input, row);
    }
  }
}

/// The second input meets a view of the first, whose strides and offset in bytes the node has.
Formula inserting(Bounded (*combine)(Bounded old, Bounded given)) {
  return [combine](const Evaluation& at) {
    BoundedRow all = at.inputs[0].read_all_exactly();
    View view{0, at.inputs[1].tensor(), at.node.integer("offset")};
    view.layout.strides = {at.output.type.block_bytes, at.node.integer("nb1"),
                           at.node.integer("nb2"), at.node.integer("nb3")};
    BoundedRow given;
    for (int64_t row = 0; row < view.layout.rows(); ++row) {
      at.inputs[1].read_exactly(row, given);
      const auto old = all.begin() + offset_in_storage(view, row)[0];
      std::transform(old, old + std::ssize(given), given.begin(), old, combine);
    }
    at.write_all(all);
  };
}

/// Keeps some elements of each matrix. `element` is told how far each lies to the right of the
/// diagonal, and its index in the output.
template <typename Element>
void mask_matrices(const Evaluation& at, Element element) {
  BoundedRow x;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    at.inputs[0].read_exactly(row * at.inputs[0].shape()[1] / at.output.shape[1], x);
    for (int64_t lane = 0; lane < std::ssize(x); ++lane)
      x[lane] = element(x[lane], lane - row % at.output.shape[1], row * std::ssize(x) + lane);
    at.write(row, x);
  }
}

void keep_triangle(const Evaluation& at) {
  const int64_t kind = at.node.integer("tri_type");
  mask_matrices(at, [&](Bounded x, int64_t right, int64_t /*index*/) {
    const std::array kept = {right >= 0, right > 0, right <= 0, right < 0};
    return kept.at(kind) ? x : 0;
  });
}

void keep_diagonal(const Evaluation& at) {
  mask_matrices(at, [](Bounded x, int64_t right, int64_t /*index*/) { return right == 0 ? x : 0; });
}

void mask_future(const Evaluation& at) {
  const int64_t past = at.node.integer("n_past");
  mask_matrices(at, [&](Bounded x, int64_t right, int64_t index) {
    return right > past ? at.lowest(index, -INFINITY) : x;
  });
}

void fill_with_number(const Evaluation& at) {
  const BoundedRow x(at.output.shape[0], Bounded(at.node.real("c"), at.rounding));
  for (int64_t row = 0; row < at.output.rows(); ++row) at.write(row, x);
}

}  // namespace

Formulas rearranging_formulas() {
  return {
      {&ops::repeat, gathering(repeated_index)},
      {&ops::roll, gathering(rolled_index)},
      {&ops::pad, gathering(padded_index)},
      {&ops::pad_reflect_1d, gathering(reflected_index)},
      {&ops::concat, concatenate},
      {&ops::set, inserting([](Bounded /*old*/, Bounded given) { return given; })},
      {&ops::acc, inserting([](Bounded old, Bounded given) { return old + given; })},
      {&ops::tri, keep_triangle},
      {&ops::diag, keep_diagonal},
      {&ops::diag_mask_inf, mask_future},
      {&ops::fill, fill_with_number},
  };
}

}  // namespace test_ops
