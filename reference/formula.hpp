#pragma once

#include <functional>
#include <map>

#include "ops/data/sample.hpp"
#include "reference/bounded/functions.hpp"

namespace test_ops {

using BoundedRow = std::vector<Bounded>;

/// An input of a node: stored values, or the bounds of what an earlier node gave.
class Operand {
 public:
  /// An absent one.
  Operand() = default;
  Operand(Tensor stored, const Codecs& codecs, const Rounding* rounding)
      : tensor_(std::move(stored)), codecs_(&codecs), rounding_(rounding) {}
  Operand(const Layout& layout, const BoundedRow& computed)
      : tensor_{layout}, computed_(&computed) {}

  bool present() const { return codecs_ != nullptr || computed_ != nullptr; }
  /// Has no address if it was computed.
  const Tensor& tensor() const { return tensor_; }
  const Type& type() const { return tensor_.type; }
  const Shape& shape() const { return tensor_.shape; }
  int64_t rows() const { return tensor_.rows(); }

  /// One row, counted through dimensions 1 to 3, as it is: for the ops that only move values.
  void read_exactly(int64_t row, BoundedRow& values) const;
  /// The same as arithmetic takes it, which may round its inputs.
  void read(int64_t row, BoundedRow& values) const;

 private:
  Tensor tensor_;
  const Codecs* codecs_ = nullptr;
  const Rounding* rounding_ = nullptr;
  const BoundedRow* computed_ = nullptr;
  mutable std::vector<double> stored_;
};

/// One evaluation of a node. Shapes come from here, and only the attributes from the node.
struct Evaluation {
  const Node& node;
  std::vector<Operand> inputs;
  Layout output;
  /// Null if only the true values are wanted.
  const Rounding* rounding;
  /// Takes one row of the output, which it rounds to the output's type.
  std::function<void(int64_t row, const BoundedRow& values)> write;
  /// Gives a row of the output the bytes of a row of the same type, which is not quantized again.
  std::function<void(int64_t row, const Operand& source, int64_t source_row)> copy;
};

/// What an op computes, written once over Bounded.
using Formula = std::function<void(const Evaluation&)>;
using Formulas = std::map<std::string_view, Formula>;

/// Throws std::out_of_range for an op that has a model of its own in place of a formula.
const Formula& formula_of(std::string_view op);

}  // namespace test_ops
