#pragma once

#include <functional>
#include <map>

#include "ops/attention/flash_attn_ext.hpp"
#include "ops/data/sample.hpp"
#include "ops/product/mul_mat.hpp"
#include "reference/bounded/sum.hpp"
#include "reference/values.hpp"

namespace test_ops {

/// The offset of a row's first element in the bounds of its storage, and the step to the next.
Pair offset_in_storage(const View& view, int64_t row);

/// An input of a node: stored values, or the bounds of what an earlier node gave.
class Operand {
 public:
  /// An absent one.
  Operand() = default;
  Operand(Tensor stored, const Codecs& codecs, const Rounding* rounding)
      : tensor_(std::move(stored)), codecs_(&codecs), rounding_(rounding) {}
  /// `computed` has all the elements of the view's storage. A `rounding` replaces their own.
  Operand(const View& view, const BoundedRow& computed, const Rounding* rounding = nullptr)
      : tensor_{view.layout}, view_(view), rounding_(rounding), computed_(&computed) {}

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
  /// Only the true values of a row, and how far off each may be if an earlier node gave it.
  void read_values(int64_t row, Values& values, Values* errors = nullptr) const;
  /// Whether a gradient flows to it.
  bool is_traced() const { return computed_ != nullptr && computed_->front().step != 0; }
  /// The first two for all rows, one after another.
  BoundedRow read_all_exactly() const;
  BoundedRow read_all() const;

 private:
  Tensor tensor_;
  View view_;
  const Codecs* codecs_ = nullptr;
  const Rounding* rounding_ = nullptr;
  const BoundedRow* computed_ = nullptr;
  mutable std::vector<double> stored_;
};

struct Evaluation;

/// What an op computes, written once over Bounded.
using Formula = std::function<void(const Evaluation&)>;
using Formulas = std::map<const Operator*, Formula>;

/// How a graph's formulas are evaluated.
struct Method {
  /// Null if only the true values are wanted.
  const Rounding* rounding = nullptr;
  ReferenceMode products = ReferenceMode::f32;
  /// The limits of a product's outputs. Intervals are too wide for its long sums.
  std::function<Values(const MulMat&, const Sample&, const Values& product)> product_limits{};
  /// The same for attention.
  std::function<Values(const FlashAttnExt&, const Sample&, const Values& result)>
      attention_limits{};
  /// A backend's outputs, which a node with several right answers follows if they are among them.
  const Values* answer = nullptr;
  /// Whether they are known to be.
  bool answer_is_right = false;
  /// In place of the usual formulas of their ops.
  Formulas replaced{};
  /// What a result may be rounded to, whatever its type.
  FloatFormat output{};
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
  /// Gives a row of the output, from a lane on, the bytes of a row of the same type, which is not
  /// quantized again.
  std::function<void(int64_t row, int64_t lane, const Operand& source, int64_t source_row)> copy;
  /// As `write`, for one of the node's parts.
  std::function<void(size_t part, int64_t row, const BoundedRow& values)> write_part;
  const Method& method;
  const Sample& sample;
  /// What the method's answer has for the start of each row of the output; otherwise empty.
  std::span<const double> answer{};

  /// An attribute of the node that is a float.
  Bounded real(std::string_view name) const { return {node.real(name), rounding}; }
  /// Takes all rows of the output.
  void write_all(const BoundedRow& values) const;
  /// Stands for minus infinity at an element: it is -FLT_MAX in some kernels, and -inf in others.
  double lowest(int64_t index, double usual) const;
};

/// Whether a node's bounds already allow for the rounding of its output, so that the output is
/// compared with the true value as it is.
bool allows_for_storing(const Node& node);

const Formula& formula_of(const Operator& op);

}  // namespace test_ops
