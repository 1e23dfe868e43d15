#include "reference/bounded/tape.hpp"

namespace test_ops {
namespace {

thread_local Tape* current_tape = nullptr;

/// What the paths from the result back to one step add up to.
struct Adjoint {
  double value = 0;
  /// The same with each path at its size, since their errors need not cancel as they do.
  double size = 0;
  double error = 0;
  int64_t terms = 0;
};

}  // namespace

Tape::Tape() {
  current_tape = this;
}

Tape::~Tape() {
  current_tape = nullptr;
}

Bounded Tape::record(Bounded result, const Bounded& a, const Bounded& slope_by_a, const Bounded& b,
                     const Bounded& slope_by_b) {
  auto& steps = current_tape->steps_;
  result.step = static_cast<int32_t>(steps.size());
  steps.push_back({{{a.step, slope_by_a.value, slope_by_a.error()},
                    {b.step, slope_by_b.value, slope_by_b.error()}}});
  return result;
}

BoundedRow Tape::derivatives(const Bounded& result, const Rounding* rounding) {
  const auto& steps = current_tape->steps_;
  const Rounding allowed = rounding == nullptr ? Rounding{} : *rounding;
  const double unit = allowed.arithmetic.worst_error();
  std::vector<Adjoint> adjoints(steps.size());
  adjoints[result.step] = {1, 1};
  for (size_t step = steps.size(); --step > 0;) {
    Adjoint& from = adjoints[step];
    if (from.terms > 1) from.error += allowed.sum_error(from.terms) * from.size;
    for (const auto& [source, slope, slope_error] : steps[step]) {
      const double gain = std::abs(slope);
      const double rounding_error = gain == 1 ? 0 : 2 * unit * gain;
      Adjoint& to = adjoints[source];
      to.value += slope * from.value;
      to.size += gain * from.size;
      to.error += (gain + slope_error) * from.error + (slope_error + rounding_error) * from.size;
      ++to.terms;
    }
  }
  BoundedRow derivatives;
  for (const Adjoint& adjoint : adjoints) {
    // Kernels arrange the same terms otherwise, in a few more steps.
    const double error =
        2 * (adjoint.error + 8 * unit * adjoint.size) + allowed.underflow(allowed.arithmetic);
    const Bounded derivative(adjoint.value, rounding);
    derivatives.push_back(adjoint.size == 0 && adjoint.error == 0 ? derivative
                                                                  : widened(derivative, 0, error));
  }
  return derivatives;
}

}  // namespace test_ops
