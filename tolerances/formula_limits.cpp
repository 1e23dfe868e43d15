#include "tolerances/formula_limits.hpp"

#include "reference/evaluate.hpp"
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

}  // namespace

Limits formula_limits(const Case& subject, const Sample& sample, const Values& expected,
                      const Contract& contract) {
  const Rounding rounding = contract.rounding();
  Values element(expected.size());
  const Graph graph = graph_of(subject);
  QuantizingLimits quantizing(sample.codecs);
  ProductErrors products(expected.size());
  const Method method{.rounding = &rounding,
                      .product_limits =
                          [&](const MulMat& op, const Sample& part, const Values& product) {
                            return products.add(op, part, product, contract);
                          },
                      .answer = &expected,
                      .answer_is_right = true};
  evaluate_graph(
      graph, sample, method, [&](const Type& type, int64_t first, const BoundedRow& row) {
        if (type.quantized())
          return quantizing.add_row(type, std::span(expected).subspan(first, row.size()),
                                    std::span(element).subspan(first, row.size()));
        const StoredValue stored(type);
        const bool narrowed = contract.output != f32_format && !type.integer();
        for (int64_t i = 0; i < std::ssize(row); ++i) {
          element[first + i] = element_limit(
              narrowed ? rounded_to(row[i], contract.output) : row[i], expected[first + i], stored);
        }
      });
  Limits limits = worst_case_limits(std::move(element));
  const auto has_blocks = [](const Storage& storage) { return storage.layout.type.quantized(); };
  if (quantizing.energy() > 0) limits.energy = std::min(limits.energy, quantizing.energy());
  // Decoders differ in the sign of a zero.
  limits.bit_for_bit = subject.op().family == Family::movement && !subject.gradient &&
                       std::ranges::none_of(graph.storages, has_blocks);
  return limits;
}

}  // namespace test_ops
