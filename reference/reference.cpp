#include "reference/reference.hpp"

#include "reference/attention/flash_attn_ext.hpp"
#include "reference/evaluate.hpp"
#include "reference/product/mul_mat.hpp"
#include "reference/product/mul_mat_id.hpp"
#include "reference/product/mul_mat_vec_fusion.hpp"
#include "reference/reduction/soft_max.hpp"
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
      {FlashAttnExt::name, through_blas<FlashAttnExt>()},
      {SoftMax::name, in_double<SoftMax>()},
      {CountEqual::name, in_double<CountEqual>()},
      {Argmax::name,
       {.outputs = in_double<Argmax>().outputs, .settle_ties = for_op<Argmax>(settle_ties)}}};
  const auto found = references.find(op_name(subject));
  return found == references.end() || subject.gradient ? nullptr : &found->second;
}

}  // namespace

Values reference_output(const Case& subject, const Sample& sample, ReferenceMode mode) {
  if (const Reference* own = own_reference(subject)) return own->outputs(subject, sample, mode);
  return evaluate_outputs(graph_of(subject), sample, {.products = mode});
}

bool allows_several_answers(const Case& subject) {
  if (const Reference* own = own_reference(subject)) return static_cast<bool>(own->settle_ties);
  return std::ranges::any_of(graph_of(subject).nodes, has_several_answers);
}

Values reference_near(const Case& subject, const Sample& sample, const Values& got,
                      ReferenceMode mode) {
  if (const Reference* own = own_reference(subject);
      own != nullptr || !allows_several_answers(subject)) {
    Values expected = reference_output(subject, sample, mode);
    if (own != nullptr && own->settle_ties) own->settle_ties(subject, sample, got, expected);
    return expected;
  }
  // Scores that are computed tie if the fast functions of some backend could make them equal.
  static constexpr Rounding fast{.function_ulps = 16, .approximations = {.fast_log = true}};
  return evaluate_outputs(graph_of(subject), sample, {.rounding = &fast, .answer = &got});
}

bool reference_is_confirmed(const Case& subject, const Sample& sample, int64_t index,
                            double value) {
  if (const Reference* own = own_reference(subject))
    return !own->confirms || own->confirms(subject, sample, index, value);
  const Family family = subject.op().family;
  if ((family != Family::product && family != Family::graph) ||
      std::ranges::any_of(graph_of(subject).nodes, has_several_answers))
    return true;
  const Values plain = reference_output(subject, sample, ReferenceMode::plain_loops);
  double largest = 0;
  for (const double one : plain)
    largest = std::max(largest, std::isfinite(one) ? std::abs(one) : 0);
  return !(std::abs(plain[index] - value) > 0x1p-14 * largest);
}

}  // namespace test_ops
