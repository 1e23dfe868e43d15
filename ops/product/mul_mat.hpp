#pragma once

#include <optional>

#include "ops/cases/parameters.hpp"

namespace test_ops {

/// out[i, j] = o * sum over l of a[l, i] * b[l, j], in each batch.
struct MulMat {
  static constexpr std::string_view name = "MUL_MAT";
  static constexpr Axes axes = {
      {{"row", "m"}, {"column", "n"}, {"batch", "i2"}, {"outer batch", "i3"}}};
  enum Input { weights, activations };

  Type type_a{};
  Type type_b{};
  int64_t m = 32;
  int64_t n = 32;
  int64_t k = 32;
  /// Batches of weights.
  Pair bs{1, 1};
  /// Consecutive batches of activations that each batch of weights serves.
  Pair nr{1, 1};
  /// Dimension i in memory is dimension per[i] of the operands.
  Shape per{0, 1, 2, 3};
  /// The length of a row in memory, if more than k.
  int64_t k_v = 0;
  /// The product is computed this many times, and the results are added.
  int64_t o = 1;
  /// The rows of both operands alternate in one tensor.
  bool src_overlap = false;
  Precision prec = Precision::usual;
  /// The rows of weights in memory, if more than m: a slice of a cache.
  int64_t m_v = 0;
  /// Bytes after the m_v rows of each batch of weights.
  int64_t pad = 0;
  /// On exact data each column holds one value, so that each output shows one weight.
  bool one_hot = false;
  /// The bytes by which the weights start into the gaps that k_v or m_v leave.
  int64_t offset_a = 0;
  Precision prec_src1 = Precision::usual;
  /// The weights lie in a buffer that is marked as holding weights.
  bool among_weights = false;
  /// The range of the activations on uniform data.
  Pair src1{-1, 1};

  Fields fields();
  /// Takes a parameter that only older versions of test-backend-ops print.
  bool assign_alias(std::string_view key, std::string_view value);
  Graph graph() const;
  double work() const;
  double flops() const;
  void generate(const Sample& sample) const;
  bool has_float_operands() const { return !type_a.quantized() && !type_b.quantized(); }
  bool has_long_sums() const { return has_float_operands() && k > 512; }
  void sharpen(const Sample& sample) const;
  double shared_roundings(Profile profile) const;
  static std::vector<MulMat> suite(const SuiteRequest& request);

  /// A graph that has only the two inputs.
  Graph factors() const;
  /// The keys of a node's types, sizes and attributes.
  static MulMat of(const Node& node);
  /// The same for the first node of a case's graph, with `o` and `one_hot`.
  static MulMat of(const Graph& graph);

  int64_t batches() const { return bs[0] * nr[0] * bs[1] * nr[1]; }
  /// The batch of weights that serves a batch of activations, both counted through i2 and i3.
  int64_t weight_batch(int64_t batch) const;
};

}  // namespace test_ops
