#include "ops/elementwise/gated.hpp"

#include <cmath>

#include "ops/require.hpp"

namespace test_ops {

Fields Gated::fields() {
  Fields result = {{"type", &type, Shown::always},
                   {"ne_a", ne_a, Shown::always},
                   row_layout_field(v, Shown::in_peer_text)};
  if (clamped()) {
    if (has_alpha()) result.push_back({"alpha", &alpha});
    result.push_back({"limit", &limit});
  } else {
    result.insert(result.end(), {{"swapped", &swapped, split ? Shown::never : Shown::in_peer_text},
                                 {"split", &split, Shown::as_word}});
  }
  return result;
}

Graph Gated::graph() const {
  require_positive("ne_a", ne_a);
  Graph result;
  const auto add = [&](const char* label) {
    return add_rows(result, label, type, ne_a, v, {3, 1, 1, 1});
  };
  result.inputs = {add(has_two_tensors() ? "gate" : "x"), std::nullopt};
  if (has_two_tensors()) result.inputs[1] = add("up");
  return single_node(operator_named(name), std::move(result), *this);
}

// Stored seeds depend on every draw here, and on their order.
void Gated::generate(const Sample& sample) const {
  ArgumentDraws gates(sample, 0,
                      {{3, -3, 10, -10, 52.2F, -52.2F, 88.72284F, -88.72284F, limit, -limit}}, 8);
  Stream stream = sample.stream(1);
  const auto fill_values = [&](std::span<float> values) {
    stream.fill_uniform(values);
    // None is near zero, where it would hide its gate. Some pass the limit of the clamped SwiGLU.
    for (float& value : values)
      value = (value + std::copysign(0.25F, value)) * (clamped() ? 8 : 0.75F);
  };
  const int64_t half = ne_a[0] / 2;
  std::vector<float> row(ne_a[0]);
  for (int64_t i = 0; i < sample.input(0).rows(); ++i) {
    fill_values(row);
    if (has_two_tensors()) sample.codecs.write_row(sample.input(1), i, row);
    gates.fill(has_two_tensors() ? std::span(row)
                                 : std::span(row).subspan(swapped ? half : 0, half));
    sample.codecs.write_row(sample.input(0), i, row);
  }
}

std::vector<Gated> Gated::suite(const SuiteRequest& request) const {
  std::vector<Gated> cases;
  RoundRobin<int> arrangements({0, 1, 2});
  for (const ElementwiseForm& form : elementwise_forms(request)) {
    // ggml has SWIGLU_OAI only in f32.
    if (form.in_place || (has_alpha() && form.type.name != "f32")) continue;
    const bool small =
        form.shape[0] < 256 && form.shape[1] < 256 && form.shape[2] * form.shape[3] < 256;
    for (int count = small ? 3 : 1; count > 0; --count) {
      const int arrangement = arrangements.next();
      Gated op{name, form.type, form.shape, form.layout};
      if (clamped()) {
        op.alpha = std::array{alpha, 0.5F, 4.0F}[arrangement];
        op.limit = std::array{limit, 2.0F, 100.0F}[arrangement];
      } else {
        op.swapped = arrangement == 1;
        op.split = arrangement == 2;
      }
      if (!op.has_two_tensors()) op.ne_a[0] *= 2;
      cases.push_back(op);
    }
  }
  return cases;
}

}  // namespace test_ops
