// Losses, backward ops and the steps of optimizers.
#include "reference/bounded/tape.hpp"
#include "reference/families.hpp"

namespace test_ops {
namespace {

/// For an op that turns a row of gradients into another, given a row of the forward pass.
Formula backward(void (*pass)(const Evaluation&, BoundedRow& gradient, const BoundedRow& x)) {
  return [pass](const Evaluation& at) {
    BoundedRow gradient;
    BoundedRow x;
    for (int64_t row = 0; row < at.output.rows(); ++row) {
      at.inputs[0].read(row, gradient);
      at.inputs[1].read(row, x);
      pass(at, gradient, x);
      at.write(row, gradient);
    }
  };
}

void silu_back(const Evaluation& /*at*/, BoundedRow& gradient, const BoundedRow& x) {
  for (size_t i = 0; i < x.size(); ++i) {
    const Bounded s = sigmoid(x[i]);
    const Bounded rise = 1 + x[i] * (1 - s);
    // The product of the gradient and a tiny s may vanish before it meets the last factor.
    gradient[i] =
        either(gradient[i] * either(s * rise, s + x[i] * s * (1 - s)), gradient[i] * s * rise);
  }
}

void sigmoid_back(const Evaluation& /*at*/, BoundedRow& gradient, const BoundedRow& x) {
  for (size_t i = 0; i < x.size(); ++i) {
    const Bounded s = sigmoid(x[i]);
    gradient[i] =
        either(gradient[i] * either(s * (1 - s), s - square(s)), gradient[i] * s * (1 - s));
  }
}

void rms_norm_back(const Evaluation& at, BoundedRow& gradient, const BoundedRow& x) {
  const auto count = static_cast<double>(x.size());
  const Bounded mean_square = dot(x, x, at.rounding) / count + at.real("eps");
  const Bounded along_x = dot(x, gradient, at.rounding) / count / mean_square;
  const Bounded scale = 1 / sqrt(mean_square);
  for (size_t i = 0; i < x.size(); ++i) gradient[i] = scale * gradient[i] - scale * along_x * x[i];
}

void soft_max_back(const Evaluation& at, BoundedRow& gradient, const BoundedRow& y) {
  const Bounded mean = dot(y, gradient, at.rounding);
  const Bounded scale = at.real("scale");
  for (size_t i = 0; i < y.size(); ++i) gradient[i] = scale * (gradient[i] - mean) * y[i];
}

/// Adds each row of the first input to a row of the output, lane by lane and around again.
void add_rows_into(const Evaluation& at, const std::vector<int64_t>& destinations) {
  const int64_t length = at.output.shape[0];
  std::vector sums(at.output.elements(), Sum(at.rounding));
  BoundedRow x;
  for (int64_t row = 0; row < std::ssize(destinations); ++row) {
    at.inputs[0].read(row, x);
    for (int64_t i = 0; i < std::ssize(x); ++i)
      sums[destinations[row] * length + i % length].add(x[i]);
  }
  BoundedRow totals(sums.size());
  std::ranges::transform(sums, totals.begin(), &Sum::total);
  at.write_all(totals);
}

void repeat_back(const Evaluation& at) {
  const Shape& sizes = at.output.shape;
  std::vector<int64_t> destinations;
  for (int64_t row = 0; row < at.inputs[0].rows(); ++row) {
    const Shape point = at.inputs[0].tensor().coordinates_of(row);
    destinations.push_back(
        at.output.row_at(point[1] % sizes[1], point[2] % sizes[2], point[3] % sizes[3]));
  }
  add_rows_into(at, destinations);
}

void get_rows_back(const Evaluation& at) {
  std::vector<int64_t> destinations;
  for (const Bounded& number : at.inputs[1].read_all_exactly())
    destinations.push_back(static_cast<int64_t>(number.value));
  add_rows_into(at, destinations);
}

/// The mean over the rows.
void cross_entropy(const Evaluation& at) {
  Sum loss(at.rounding);
  BoundedRow logits;
  BoundedRow labels;
  for (int64_t row = 0; row < at.inputs[0].rows(); ++row) {
    at.inputs[0].read(row, logits);
    at.inputs[1].read(row, labels);
    const Bounded logarithm = log(lower_to_zero(logits, at.rounding));
    for (Bounded& logit : logits) logit = logarithm - logit;
    loss.add(dot(logits, labels, at.rounding));
  }
  at.write(0, {loss.total() / static_cast<double>(at.inputs[0].rows())});
}

void cross_entropy_back(const Evaluation& at) {
  const Bounded share = at.inputs[0].read_all()[0] / static_cast<double>(at.output.rows());
  BoundedRow x;
  BoundedRow labels;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    at.inputs[1].read(row, x);
    at.inputs[2].read(row, labels);
    soft_max(x, at.rounding);
    for (size_t i = 0; i < x.size(); ++i) x[i] = (x[i] - labels[i]) * share;
    at.write(row, x);
  }
}

void descent_step(const Evaluation& at) {
  const BoundedRow settings = at.inputs[2].read_all();
  const Bounded& rate = settings[0];
  const Bounded& decay = settings[1];
  BoundedRow w;
  BoundedRow g;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    at.inputs[0].read(row, w);
    at.inputs[1].read(row, g);
    for (size_t i = 0; i < w.size(); ++i)
      w[i] = either(w[i] * (1 - rate * decay) - rate * g[i], w[i] - rate * (g[i] + decay * w[i]));
    at.write(row, w);
  }
}

/// Kernels weigh both ends, or step from one end toward the other.
Bounded running_mean(const Bounded& old, const Bounded& latest, const Bounded& kept) {
  const Bounded gap = latest - old;
  const Bounded mean = either(old * kept + latest * (1 - kept), old + gap * (1 - kept));
  // A long step from the latest value would cancel most of its digits.
  return kept.value > 0.5 ? mean : either(mean, latest - gap * kept);
}

/// Updates the weights, and the running means of their gradients and of the squares of those.
void adamw_step(const Evaluation& at) {
  enum : size_t { rate, beta1, beta2, eps, decay, unbias1, unbias2 };
  const BoundedRow c = at.inputs[4].read_all();
  const Bounded root_of_unbias2 = sqrt(c[unbias2]);
  std::array<BoundedRow, 4> rows;
  auto& [w, g, m, v] = rows;
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    for (size_t input = 0; input < rows.size(); ++input) at.inputs[input].read(row, rows[input]);
    for (size_t i = 0; i < w.size(); ++i) {
      m[i] = running_mean(m[i], g[i], c[beta1]);
      v[i] = running_mean(v[i], square(g[i]), c[beta2]);
      const Bounded root = either(sqrt(v[i] * c[unbias2]), sqrt(v[i]) * root_of_unbias2);
      w[i] = either(w[i] * (1 - c[rate] * c[decay]), w[i] - c[rate] * c[decay] * w[i]) -
             c[rate] * (m[i] * c[unbias1]) / (root + c[eps]);
    }
    at.write_part(0, row, w);
    at.write_part(1, row, m);
    at.write_part(2, row, v);
  }
}

void gradients(const Evaluation& at) {
  const BoundedRow derivatives = Tape::derivatives(at.inputs[0].read_all()[0], at.rounding);
  BoundedRow x;
  for (size_t part = 0; part < at.node.parts.size(); ++part) {
    const Operand& trained = at.inputs[part + 2];
    for (int64_t row = 0; row < trained.rows(); ++row) {
      trained.read(row, x);
      for (Bounded& value : x) value = derivatives[value.step];
      at.write_part(part, row, x);
    }
  }
}

}  // namespace

Formulas training_formulas() {
  return {{&ops::silu_back, backward(silu_back)},
          {&ops::sigmoid_back, backward(sigmoid_back)},
          {&ops::rms_norm_back, backward(rms_norm_back)},
          {&ops::soft_max_back, backward(soft_max_back)},
          {&ops::repeat_back, repeat_back},
          {&ops::get_rows_back, get_rows_back},
          {&ops::cross_entropy_loss, cross_entropy},
          {&ops::cross_entropy_loss_back, cross_entropy_back},
          {&ops::opt_step_sgd, descent_step},
          {&ops::opt_step_adamw, adamw_step},
          {&ops::gradient, gradients}};
}

}  // namespace test_ops
