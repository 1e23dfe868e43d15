// MUL_MAT kernels that read stale memory, or write where they should not.

#include <algorithm>

#include "backends/faulty/fault.hpp"
#include "backends/faulty/for_each_output.hpp"

namespace test_ops {
namespace {

using kernels::compute;
using kernels::Format;
using Product = kernels::MulMatCall;

/// BLAS's C = AB + beta C, without its special case for a beta of zero.
void add_to_scaled_output(Product call) {
  const std::span out(call.out, call.m * call.n * call.all_batches());
  std::vector<float> products(out.size());
  call.out = products.data();
  compute(call);
  constexpr float beta = 0;
  for (size_t i = 0; i < out.size(); ++i) out[i] = products[i] + beta * out[i];
}

/// Pads the activations with zeros, and trusts those to cancel whatever follows a row of weights.
void multiply_in_fours(const Product& call) {
  std::vector<float> w((call.k + 3) / 4 * 4);
  std::vector<float> padded(w.size());
  for_each_output(call, [&](const uint8_t* row, std::span<const float> x) {
    kernels::widen_row(call.weights, row, w);
    std::ranges::copy(x, padded.begin());
    return kernels::dot_floats(w.data(), padded.data(), std::ssize(w));
  });
}

/// Multiplies in pairs, from buffers that outlive the call and are cleared only where they grow.
class PairsFromScratch {
 public:
  void operator()(const Product& call) {
    const int64_t even = call.k + call.k % 2;
    w_.resize(std::max(std::ssize(w_), even));
    x_.resize(w_.size());
    for_each_output(call, [&](const uint8_t* row, std::span<const float> x) {
      kernels::widen_row(call.weights, row, std::span(w_).first(call.k));
      std::ranges::copy(x, x_.begin());
      return kernels::dot_floats(w_.data(), x_.data(), even);
    });
  }

 private:
  std::vector<float> w_;
  std::vector<float> x_;
};

void narrow_activations_in_place(const Product& call) {
  for (int64_t column = 0; column < call.n * call.all_batches(); ++column) {
    auto* x = const_cast<uint8_t*>(call.column(column / call.n, column % call.n));
    for (int64_t l = 0; l < call.k; ++l) std::memset(x + l * call.activations.element, 0, 2);
  }
  compute(call);
}

}  // namespace

void add_mul_mat_memory_faults(std::vector<Fault>& faults) {
  FaultList<Product> list(faults);
  list.add(
      "output-times-zero", "stale memory",
      "scales the old output by zero in place of overwriting it", {"unwritten"},
      [](const Product& c) { return c.weights.format == Format::bf16 && c.n > 8; },
      add_to_scaled_output);
  list.add(
      "gap-times-zero", "stale memory", "reads one float past a row, and multiplies it by zero",
      {"unwritten"},
      [](const Product& c) {
        return c.weights.format == Format::f32 && c.weights.element == 4 && c.k % 4 == 3;
      },
      multiply_in_fours);
  list.add(
      "scratch-not-cleared", "stale memory",
      "a ragged row's padding keeps a value from an earlier, longer case",
      [](const Product& c) { return c.weights.format == Format::f32; }, PairsFromScratch());
  list.add(
      "activations-cached", "stale memory",
      "keeps the quantized activations while their address stays the same",
      [](const Product& c) {
        return c.weights.format == Format::q4_K && c.n == 1 && c.all_batches() == 1;
      },
      [address = static_cast<const uint8_t*>(nullptr),
       kept = std::vector<float>()](Product c) mutable {
        if (c.activations.data != address || std::ssize(kept) != c.k) {
          kept.resize(c.k);
          kernels::widen_row(c.activations, address = c.activations.data, kept);
        }
        c.activations = {Format::f32, reinterpret_cast<const uint8_t*>(kept.data()), sizeof(float)};
        compute(c);
      });
  list.add(
      "scratch-in-input", "stray write", "truncates the activations to bf16 where they lie",
      {"input-changed"},
      [](const Product& c) {
        return c.weights.format == Format::bf16 && c.activations.format == Format::f32 && c.n == 5;
      },
      narrow_activations_in_place);
}

}  // namespace test_ops
