#include "reference/reference.hpp"

#include "reference/attention/flash_attn_ext.hpp"
#include "reference/evaluate.hpp"
#include "reference/product/mul_mat.hpp"
#include "reference/product/mul_mat_id.hpp"

namespace test_ops {
namespace {

/// What an operator's formula calls for its true values. A graph of only that node calls it
/// directly, which saves making bounds of them.
struct BlasReference {
  Values (*outputs)(const Graph&, const Sample&, ReferenceMode);
  bool (*confirms)(const Graph&, const Sample&, int64_t index, double value);
};

const BlasReference* blas_reference(const Graph& graph) {
  using G = const Graph&;
  using S = const Sample&;
  static const std::map<const Operator*, BlasReference> references = {
      {&ops::mul_mat,
       {[](G g, S s, ReferenceMode mode) { return reference(MulMat::of(g), s, mode); },
        [](G g, S s, int64_t i, double value) { return confirms(MulMat::of(g), s, i, value); }}},
      {&ops::mul_mat_id,
       {[](G /*g*/, S s, ReferenceMode mode) { return reference(MulMatId::routed(s), mode); },
        [](G /*g*/, S s, int64_t i, double value) {
          return confirms(MulMatId::routed(s), i, value);
        }}},
      {&ops::flash_attn_ext,
       {[](G g, S s, ReferenceMode mode) {
          return reference(FlashAttnExt::of(g.nodes[0]), s, mode);
        },
        [](G g, S s, int64_t i, double value) {
          return confirms(FlashAttnExt::of(g.nodes[0]), s, i, value);
        }}}};
  const Node* node = graph.sole_node();
  const auto found = references.find(node == nullptr ? nullptr : node->op);
  return found == references.end() ? nullptr : &found->second;
}

bool has_several_answers(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    // A ranking that nobody sees has been drawn without ties.
    const bool is_hidden = node.op->has(Trait::ranks) && !graph.holds_output(node.output.storage);
    return node.op->has(Trait::several_answers) && !is_hidden;
  });
}

/// Where the compared run has no number, any number will do.
Values compared_outputs(const Sample& sample, const Values& got) {
  Values expected = read_outputs(sample.compared->after.outputs, sample.codecs);
  for (size_t i = 0; i < expected.size(); ++i) {
    if (!std::isnan(expected[i])) continue;
    expected[i] = std::isnan(got[i]) && !sample.compared->may_leave_outputs ? 0 : got[i];
  }
  return expected;
}

}  // namespace

Values reference_output(const Case& subject, const Sample& sample, ReferenceMode mode) {
  if (sample.compared != nullptr)
    return read_outputs(sample.compared->after.outputs, sample.codecs);
  const Graph graph = graph_of(subject);
  if (const BlasReference* own = blas_reference(graph)) return own->outputs(graph, sample, mode);
  return evaluate_outputs(graph, sample, {.products = mode});
}

bool allows_several_answers(const Case& subject) {
  return has_several_answers(graph_of(subject));
}

Values reference_near(const Case& subject, const Sample& sample, const Values& got,
                      ReferenceMode mode) {
  if (sample.compared != nullptr) return compared_outputs(sample, got);
  if (!allows_several_answers(subject)) return reference_output(subject, sample, mode);
  // Scores that are computed tie if the fast functions of some backend could make them equal.
  static constexpr Rounding fast{.function_ulps = 16, .approximations = {.fast_log = true}};
  return evaluate_outputs(graph_of(subject), sample, {.rounding = &fast, .answer = &got});
}

bool reference_is_confirmed(const Case& subject, const Sample& sample, int64_t index,
                            double value) {
  const Graph graph = graph_of(subject);
  if (const BlasReference* own = blas_reference(graph))
    return own->confirms(graph, sample, index, value);
  const Family family = subject.op().family;
  if ((family != Family::product && family != Family::graph) || has_several_answers(graph))
    return true;
  const Values plain = reference_output(subject, sample, ReferenceMode::plain_loops);
  double largest = 0;
  for (const double one : plain)
    largest = std::max(largest, std::isfinite(one) ? std::abs(one) : 0);
  return !(std::abs(plain[index] - value) > 0x1p-14 * largest);
}

}  // namespace test_ops
