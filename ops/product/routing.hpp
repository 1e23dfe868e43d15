#pragma once

#include <functional>

#include "ops/product/mul_mat.hpp"

namespace test_ops {

/// Throws std::invalid_argument.
void check_routing(int64_t experts, int64_t used);

/// Adds the input that names `used` of the `experts` for each token. As in a model, it is the first
/// part of each row of a ranking of them all, which starts `offset` numbers into the row.
View add_routing(Graph& graph, int64_t experts, int64_t used, int64_t tokens, int64_t offset = 0);
void generate_routing(const Sample& sample, uint16_t input, int64_t experts);
/// Gives most slots of a drawn routing the first expert, which so gets more columns than there are
/// tokens.
void repeat_experts(const Sample& sample, uint16_t input);
/// Turns some ids of a drawn routing into -1, and all of some tokens'.
void skip_experts(const Sample& sample, uint16_t input);

/// A product in which each column of the output has a matrix of weights chosen for it: by `ids`, or
/// where those are absent, by its batch.
struct RoutedProduct {
  const Sample& sample;
  const Tensor& weights;
  /// Those of a token may be one row, which all its columns share.
  const Tensor& activations;
  const Tensor& ids;

  int64_t rows() const { return weights.shape[1]; }
  int64_t columns() const { return sample.operands.output().rows(); }
  /// Negative for a column that is skipped, and holds zeros.
  int64_t expert_of(int64_t column) const;

  /// The plain product of one expert with some columns of the output, in their order.
  using Action =
      std::function<void(const MulMat&, const Sample&, std::span<const int64_t> columns)>;
  void for_each_expert(const Action& action) const;
  /// These columns must share their expert.
  void for_columns(std::span<const int64_t> columns, const Action& action) const;
};

}  // namespace test_ops
