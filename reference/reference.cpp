#include "reference/reference.hpp"

#include "reference/attention/flash_attn_ext.hpp"
#include "reference/evaluate.hpp"
#include "reference/product/mul_mat.hpp"
#include "reference/product/mul_mat_id.hpp"
#include "reference/product/mul_mat_vec_fusion.hpp"
#include "reference/reduction/soft_max.hpp"
#include "reference/rope/rope.hpp"
#include "reference/selection/argmax.hpp"
#include "reference/selection/count_equal.hpp"

namespace test_ops {
namespace {

/// Of an op whose limits come from a model of its own, and not from formulas.
struct Reference {
  std::function<Values(const Case&, const Sample&, ReferenceMode)> outputs;
  /// For an op whose reference uses BLAS.
  std::function<bool(const Case&, const Sample&, int64_t index, double value)> confirms{};
  /// For an op with several right answers.
  std::function<void(const Case&, const Sample&, const Values& got, Values& expected)>
      settle_ties{};
};

/// Picks the overload for P, and calls it with a case's parameters.
template <Parameters P, typename Result, typename... Rest>
std::function<Result(const Case&, Rest...)> for_op(Result (*function)(const P&, Rest...)) {
  return [function](const Case& subject, Rest... rest) {
    return function(*subject.get<P>(), rest...);
  };
}

template <Parameters P>
Reference through_blas() {
  return {for_op<P, Values, const Sample&, ReferenceMode>(reference),
          for_op<P, bool, const Sample&, int64_t, double>(confirms)};
}

template <Parameters P>
Reference in_double() {
  return {for_op<P, Values, const Sample&, ReferenceMode>(reference)};
}

const Reference* own_reference(const Case& subject) {
  static const std::map<std::string_view, Reference> references = {
      {MulMat::name, through_blas<MulMat>()},
      {MulMatId::name, through_blas<MulMatId>()},
      {MulMatVecFusion::name, through_blas<MulMatVecFusion>()},
      {FlashAttnExt::name, in_double<FlashAttnExt>()},
      {SoftMax::name, in_double<SoftMax>()},
      {Rope::name, in_double<Rope>()},
      {CountEqual::name, in_double<CountEqual>()},
      {Argmax::name,
       {.outputs = in_double<Argmax>().outputs, .settle_ties = for_op<Argmax>(settle_ties)}}};
  const auto found = references.find(op_name(subject));
  return found == references.end() ? nullptr : &found->second;
}

}  // namespace

Values reference_output(const Case& subject, const Sample& sample, ReferenceMode mode) {
  if (const Reference* own = own_reference(subject)) return own->outputs(subject, sample, mode);
  const Graph graph = graph_of(subject);
  Values outputs(graph.output_elements());
  evaluate_graph(
      graph, sample, nullptr, [&](const Type& type, int64_t first, const BoundedRow& row) {
        std::ranges::transform(row, outputs.begin() + first, StoredValue(type), &Bounded::value);
      });
  return outputs;
}

void accept_right_answers(const Case& subject, const Sample& sample, const Values& got,
                          Values& expected) {
  const Reference* own = own_reference(subject);
  if (own != nullptr && own->settle_ties) own->settle_ties(subject, sample, got, expected);
}

bool reference_is_confirmed(const Case& subject, const Sample& sample, int64_t index,
                            double value) {
  const Reference* own = own_reference(subject);
  return own == nullptr || !own->confirms || own->confirms(subject, sample, index, value);
}

}  // namespace test_ops
