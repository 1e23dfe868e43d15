#include "tolerances/formula_limits.hpp"

#include <deque>

#include "reference/evaluate.hpp"
#include "tolerances/attention/flash_attn_ext.hpp"
#include "tolerances/movement/quantizing.hpp"
#include "tolerances/product/mul_mat.hpp"

namespace test_ops {
namespace {

/// How far the stored ends of the interval lie from the stored true value.
double element_limit(Bounded result, double expected, const StoredValue& stored) {
  if (std::isnan(expected)) return 0;
  const double low = stored(result.low);
  const double high = stored(result.high);
  if (low == expected && high == expected) return 0;
  const double limit = std::max(high - expected, expected - low);
  return std::isfinite(low) && std::isfinite(high) ? limit : no_limit;
}

/// Holds what the methods of contracts refer to.
class ContractMethods {
 public:
  explicit ContractMethods(const Values& expected)
      : expected_(expected), products_(expected.size()) {}

  /// The contract must outlive the method.
  Method of(const Contract& contract) {
    return {.rounding = &roundings_.emplace_back(contract.rounding()),
            .product_limits =
                [this, &contract](const MulMat& op, const Sample& part, const Values& product) {
                  return products_.add(op, part, product, contract);
                },
            .attention_limits =
                [&contract](const FlashAttnExt& op, const Sample& part, const Values& result) {
                  Values limits = error_limits(op, part, result, contract).element;
                  std::ranges::replace(limits, no_limit, INFINITY);
                  return limits;
                },
            .answer = &expected_,
            .answer_is_right = true,
            .output = contract.output};
  }

 private:
  const Values& expected_;
  ProductErrors products_;
  std::deque<Rounding> roundings_;
};

Limits limits_by(const Method& method, const Case& subject, const Sample& sample,
                 const Values& expected) {
  Values element(expected.size());
  const Graph graph = graph_of(subject);
  QuantizingLimits quantizing(sample.codecs);
  evaluate_graph(
      graph, sample, method, [&](const Type& type, int64_t first, const BoundedRow& row) {
        if (type.quantized())
          return quantizing.add_row(type, std::span(expected).subspan(first, row.size()),
                                    std::span(element).subspan(first, row.size()));
        const StoredValue stored(type);
        const bool narrowed = method.output != f32_format && !type.integer();
        for (int64_t i = 0; i < std::ssize(row); ++i) {
          element[first + i] = element_limit(narrowed ? rounded_to(row[i], method.output) : row[i],
                                             expected[first + i], stored);
        }
      });
  Limits limits = worst_case_limits(std::move(element));
  const auto has_blocks = [](const Storage& storage) { return storage.layout.type.quantized(); };
  if (quantizing.energy() > 0 && !graph.as_written)
    limits.energy = std::min(limits.energy, quantizing.energy());
  // Decoders differ in the sign of a zero.
  limits.bit_for_bit = subject.op().family == Family::movement && !subject.gradient &&
                       std::ranges::none_of(graph.storages, has_blocks);
  return limits;
}

}  // namespace

Limits formula_limits(const Case& subject, const Sample& sample, const Values& expected,
                      const Contract& contract) {
  ContractMethods methods(expected);
  return limits_by(methods.of(contract), subject, sample, expected);
}

Limits node_by_node_limits(const Case& subject, const Sample& sample, const Values& expected,
                           const std::vector<std::vector<Contract>>& of_nodes) {
  ContractMethods methods(expected);
  Method whole{.answer = &expected};
  for (const std::vector<Contract>& contracts : of_nodes) {
    std::vector<Method>& own = whole.of_nodes.emplace_back();
    for (const Contract& contract : contracts) own.push_back(methods.of(contract));
  }
  return limits_by(whole, subject, sample, expected);
}

}  // namespace test_ops
