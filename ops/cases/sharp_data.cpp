#include "ops/cases/sharp_data.hpp"

#include "ops/data/row_draws.hpp"

namespace test_ops {
namespace {

bool sums_rows(const Case& subject) {
  const Operator* op = subject.op().own_operator;
  return op != nullptr && !subject.gradient &&
         (op->has(Trait::sums_squares) || op->has(Trait::sums_exponentials));
}

/// Neighbours cancel, so the mean is exactly zero.
void draw_signs(Stream& stream, std::span<float> row) {
  std::ranges::fill(row, 0);
  for (size_t i = 0; i + 1 < row.size(); i += 2) {
    row[i] = stream.sign();
    row[i + 1] = -row[i];
  }
}

/// Each exponential is 1 or vanishes, and the first is 1.
void draw_logits(Stream& stream, float scale, std::span<float> row) {
  const float vanishing = std::abs(scale) < 1e-6F ? 0 : -200 / scale;
  for (float& logit : row) logit = stream.one_in(2) ? 0 : vanishing;
  row[0] = 0;
}

/// The sum then only counts, so that its order does not matter.
void make_terms_units(const Case& subject, const Sample& sample) {
  const Graph graph = subject.op().graph(subject.parameters());
  const Node& node = graph.nodes.back();
  const Operator& op = *subject.op().own_operator;
  const bool has_scale = std::ranges::count(op.attributes, "scale", &Attribute::name) > 0;
  Stream stream = sample.second_stream(0);
  sample.fill_rows(0, stream, [&](int64_t /*row*/, std::span<float> values) {
    if (op.has(Trait::sums_squares)) return draw_signs(stream, values);
    draw_logits(stream, has_scale ? node.real("scale") : 1, values);
    keep_finite(sample.input(0).type, values);
  });
  // A mask adds nothing, and the first lane has all of a label's weight.
  if (op.operands.size() < 2 || !node.has(1)) return;
  sample.fill_rows(1, stream, [&](int64_t /*row*/, std::span<float> values) {
    std::ranges::fill(values, 0);
    if (op.operands[1].role == OperandRole::fractions) values[0] = 1;
  });
}

}  // namespace

bool has_long_sums(const Case& subject) {
  constexpr int64_t long_row = 4096;
  if (!sums_rows(subject))
    return !subject.gradient && subject.op().has_long_sums(subject.parameters());
  return graph_of(subject).inputs[0].value().layout.shape[0] > long_row;
}

void sharpen(const Case& subject, const Sample& sample) {
  if (sums_rows(subject)) return make_terms_units(subject, sample);
  subject.op().sharpen(subject.parameters(), sample);
}

}  // namespace test_ops
