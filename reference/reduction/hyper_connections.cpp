// The ops that mix the residual streams of DeepSeek V4.
#include "reference/families.hpp"

namespace test_ops {
namespace {

/// Adds each stream of a token, times `weights[first + stream * step]`, to the sums of its lanes.
void add_streams(const Operand& streams, int64_t token, const BoundedRow& weights, int64_t first,
                 int64_t step, std::vector<Sum>& sums) {
  const int64_t count = streams.shape()[1];
  BoundedRow x;
  for (int64_t stream = 0; stream < count; ++stream) {
    streams.read(token * count + stream, x);
    for (size_t i = 0; i < x.size(); ++i) sums[i].add(x[i] * weights[first + stream * step]);
  }
}

void write_totals(const Evaluation& at, int64_t row, const std::vector<Sum>& sums) {
  BoundedRow totals(sums.size());
  std::ranges::transform(sums, totals.begin(), &Sum::total);
  at.write(row, totals);
}

void mix_through_gates(const Evaluation& at) {
  const int64_t streams = at.inputs[0].shape()[1];
  const Bounded scale = at.real("scale");
  BoundedRow x;
  BoundedRow gates;
  for (int64_t token = 0; token < at.output.rows(); ++token) {
    std::vector sums(at.output.shape[0], Sum(at.rounding));
    for (int64_t row = token * streams; row < (token + 1) * streams; ++row) {
      at.inputs[0].read(row, x);
      at.inputs[1].read(row, gates);
      for (size_t i = 0; i < x.size(); ++i) sums[i].add(x[i] * sigmoid(gates[i]));
    }
    for (size_t i = 0; i < x.size(); ++i) x[i] = scale * sums[i].total();
    at.write(token, x);
  }
}

void mix_before(const Evaluation& at) {
  if (at.node.flag("gated")) return mix_through_gates(at);
  const BoundedRow weights = at.inputs[1].read_all();
  for (int64_t token = 0; token < at.output.rows(); ++token) {
    std::vector sums(at.output.shape[0], Sum(at.rounding));
    add_streams(at.inputs[0], token, weights, token * at.inputs[1].shape()[0], 1, sums);
    write_totals(at, token, sums);
  }
}

void mix_after(const Evaluation& at) {
  const BoundedRow gains = at.inputs[2].read_all();
  const BoundedRow mixes = at.inputs[3].present() ? at.inputs[3].read_all() : BoundedRow{};
  const int64_t streams = at.output.shape[1];
  BoundedRow x;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    const int64_t token = row / streams;
    at.inputs[0].read(token, x);
    std::vector sums(x.size(), Sum(at.rounding));
    for (size_t i = 0; i < x.size(); ++i) sums[i].add(x[i] * gains[row]);
    if (mixes.empty()) {
      at.inputs[1].read(row, x);
      for (size_t i = 0; i < x.size(); ++i) sums[i].add(x[i]);
    } else {
      add_streams(at.inputs[1], token, mixes, token * streams * streams + row % streams, streams,
                  sums);
    }
    write_totals(at, row, sums);
  }
}

/// Divides each line of a square matrix by its sum. Its elements lie `step` apart.
void normalize_lines(Values& matrix, int64_t size, int64_t step, double eps) {
  for (int64_t line = 0; line < size; ++line) {
    double* first = &matrix[line * (size / step)];
    double sum = eps;
    for (int64_t i = 0; i < size; ++i) sum += first[i * step];
    for (int64_t i = 0; i < size; ++i) first[i * step] /= sum;
  }
}

/// Sinkhorn's iteration. Intervals would double at each division, but the factor of a line is off
/// by no more than the factors and the entries that it comes from, so the errors only add up.
void balance(const Evaluation& at, BoundedRow& matrix) {
  const int64_t size = at.output.shape[0];
  const int64_t divisions = 2 * at.node.integer("n_iter") - 1;
  const double eps = at.node.real("eps");
  Values values;
  double relative = 0;
  for (const Bounded& entry : matrix) {
    values.push_back(entry.value);
    relative = std::max(relative, entry.error() / entry.value);
  }
  for (int64_t i = 0; i < divisions; ++i) normalize_lines(values, size, i % 2 == 0 ? size : 1, eps);
  if (at.rounding != nullptr) relative += at.rounding->sum_error(size);
  std::ranges::transform(values, matrix.begin(), [&](double value) {
    return widened({value, at.rounding}, static_cast<double>(2 * divisions + 1) * relative);
  });
}

void mixing_matrices(const Evaluation& at) {
  const int64_t size = at.output.shape[0];
  const Bounded scale = at.inputs[1].read_all()[2];
  const BoundedRow base = at.inputs[2].read_all();
  const Bounded eps = at.real("eps");
  BoundedRow mixes;
  BoundedRow matrix(size * size);
  for (int64_t token = 0; token < at.output.shape[2]; ++token) {
    at.inputs[0].read(token, mixes);
    // The first two runs of each row are the weights of the other two ops.
    for (int64_t i = 0; i < size * size; ++i)
      matrix[i] = mixes[2 * size + i] * scale + base[2 * size + i];
    for (int64_t line = 0; line < size; ++line)
      soft_max(std::span(matrix).subspan(line * size, size), at.rounding);
    for (Bounded& entry : matrix) entry = entry + eps;
    balance(at, matrix);
    for (int64_t line = 0; line < size; ++line)
      at.write(token * size + line,
               {matrix.begin() + line * size, matrix.begin() + (line + 1) * size});
  }
}

}  // namespace

Formulas mixing_formulas() {
  return {{&ops::dsv4_hc_pre, mix_before},
          {&ops::dsv4_hc_post, mix_after},
          {&ops::dsv4_hc_comb, mixing_matrices}};
}

}  // namespace test_ops
