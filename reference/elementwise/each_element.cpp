#include "reference/elementwise/each_element.hpp"

namespace test_ops {
namespace {

template <typename Function>
void map_rows(const Evaluation& at, Function function) {
  BoundedRow x;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    at.inputs[0].read(row, x);
    for (Bounded& value : x) value = function(value);
    at.write(row, x);
  }
}

/// The row of a smaller tensor that serves a row of the output.
int64_t repeated_row(const Shape& smaller, const Shape& output, int64_t row) {
  const Shape at = coordinates({1, output[1], output[2], output[3]}, row);
  return (at[3] % smaller[3] * smaller[2] + at[2] % smaller[2]) * smaller[1] + at[1] % smaller[1];
}

Constants constants_of(const Node& node, const ConstantNames& names) {
  Constants constants;
  for (const std::string_view name : names) constants.push_back(node.real(name));
  return constants;
}

}  // namespace

Formula each(Bounded (*function)(Bounded x)) {
  return [function](const Evaluation& at) {
    map_rows(at, [&](Bounded x) { return looked_up(x, function); });
  };
}

Formula each(Bounded (*function)(Bounded x, const Constants& constants),
             const ConstantNames& names) {
  return [function, names](const Evaluation& at) {
    const Constants constants = constants_of(at.node, names);
    map_rows(at, [&](Bounded x) { return function(x, constants); });
  };
}

Formula each_pair(Bounded (*function)(Bounded a, Bounded b)) {
  return [function](const Evaluation& at) {
    BoundedRow a;
    BoundedRow b;
    for (int64_t row = 0; row < at.output.rows(); ++row) {
      at.inputs[0].read(row, a);
      at.inputs[1].read(repeated_row(at.inputs[1].shape(), at.output.shape, row), b);
      for (size_t start = 0; start < a.size(); start += b.size()) {
        for (size_t i = 0; i < std::min(b.size(), a.size() - start); ++i)
          a[start + i] = function(a[start + i], b[i]);
      }
      at.write(row, a);
    }
  };
}

Bounded over_ends(const Bounded& x, double curvature,
                  const std::function<Bounded(Bounded)>& activation) {
  Bounded y = activation(x);
  if (x.is_point() || x.step != 0 || !std::isfinite(x.size())) return y;
  const Bounded ends = either(activation({x.low, x.rounding}), activation({x.high, x.rounding}));
  // The dip lies above -2 / curvature, and is less than 0.28 / curvature deep.
  const bool may_dip = x.low < 0 && x.high > -2 / curvature;
  const double sag =
      may_dip ? std::min(curvature * (x.high - x.low) * (x.high - x.low) / 8, 0.28 / curvature) : 0;
  const Bounded middle = activation({x.value, x.rounding});
  y.low = std::max(y.low, std::min(ends.low - sag, middle.low));
  y.high = std::min(y.high, std::max(ends.high, middle.high));
  return y;
}

Formula each_gated(const Gate& gate, const ConstantNames& names) {
  return [gate, names](const Evaluation& at) {
    const int64_t length = at.output.shape[0];
    const bool halves = !at.inputs[1].present();
    const int64_t gate_start = halves && at.node.flag("swapped") ? length : 0;
    const int64_t up_start = halves ? length - gate_start : 0;
    const Constants constants = constants_of(at.node, names);
    BoundedRow gates;
    BoundedRow values;
    BoundedRow out(length);
    for (int64_t row = 0; row < at.output.rows(); ++row) {
      at.inputs[0].read(row, gates);
      at.inputs[halves ? 0 : 1].read(row, values);
      for (int64_t i = 0; i < length; ++i)
        out[i] = gate(gates[gate_start + i], values[up_start + i], constants);
      at.write(row, out);
    }
  };
}

Formula each_gated(Bounded (*activation)(Bounded gate)) {
  return each_gated(
      [activation](Bounded gate, Bounded up, const Constants& /*constants*/) {
        return over_ends(gate, 1, [&](Bounded x) { return looked_up(x, activation); }) * up;
      },
      {});
}

}  // namespace test_ops
