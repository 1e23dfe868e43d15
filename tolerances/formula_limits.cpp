#include "tolerances/formula_limits.hpp"

#include <deque>

#include "reference/evaluate.hpp"
#include "seeds/vectorized.hpp"
#include "tolerances/attention/flash_attn_ext.hpp"
#include "tolerances/movement/quantizing.hpp"
#include "tolerances/product/mul_mat.hpp"

namespace test_ops {
namespace {

/// How far the stored ends of an interval lie from the stored true value.
double element_limit(double low, double high, double expected) {
  const double limit = std::max(high - expected, expected - low);
  const bool is_finite = std::abs(low) < INFINITY && std::abs(high) < INFINITY;
  const bool is_sure = std::isnan(expected) || (low == expected && high == expected);
  return is_sure ? 0 : is_finite ? limit : at_least(expected > 0 ? low : -high);
}

/// Part of a row of bounds, laid out for loops that vectorize.
class StoredBounds {
 public:
  static constexpr size_t most = 256;

  StoredBounds(std::span<const Bounded> bounds, const StoredValue& stored) : count_(bounds.size()) {
    for (size_t i = 0; i < count_; ++i) {
      values_[i] = bounds[i].value;
      lows_[i] = bounds[i].low;
      highs_[i] = bounds[i].high;
    }
    for (auto* list : {&values_, &lows_, &highs_}) stored.apply_to(std::span(*list).first(count_));
  }

  std::span<const double> values() const { return std::span(values_).first(count_); }

  TEST_OPS_VECTORIZED void find_limits(const double* expected, double* __restrict limits) const {
    for (size_t i = 0; i < count_; ++i) limits[i] = element_limit(lows_[i], highs_[i], expected[i]);
  }

 private:
  size_t count_;
  std::array<double, most> values_, lows_, highs_;
};

/// A case of one node also runs on kernels of any design. A graph is built as ggml's are.
Rounding rounding_in(const Graph& graph, const Contract& contract) {
  Rounding rounding = contract.rounding();
  rounding.rounds_whole_logits = graph.sole_node() != nullptr;
  return rounding;
}

/// Holds what the methods of contracts refer to.
class ContractMethods {
 public:
  explicit ContractMethods(const Values& expected)
      : expected_(expected), products_(expected.size()) {}

  /// The contract must outlive the method.
  Method of(const Graph& graph, const Contract& contract) {
    return {.rounding = &roundings_.emplace_back(rounding_in(graph, contract)),
            .product_limits =
                [this, &contract](const MulMat& op, const Sample& part, const Values& product) {
                  return products_.add(op, part, product, contract);
                },
            .attention_limits =
                [&contract](const FlashAttnExt& op, const Sample& part, const Values& result) {
                  Values limits = error_limits(op, part, result, contract).element;
                  std::ranges::replace_if(
                      limits, [](double limit) { return limit < 0; }, INFINITY);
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

/// Calls `action(first lane, StoredBounds)` for each part of a row of an output.
template <typename Action>
void for_each_stored_part(const Type& type, std::span<const Bounded> row, Action action) {
  const StoredValue stored(type);
  for (size_t lane = 0; lane < row.size(); lane += StoredBounds::most) {
    const auto part = row.subspan(lane, std::min(StoredBounds::most, row.size() - lane));
    action(lane, StoredBounds(part, stored));
  }
}

/// Gives the values that the limits of some outputs lie around, from the first of them on.
using ExpectedValues = std::function<const double*(size_t first, const StoredBounds&)>;

ExpectedValues read_from(const Values& expected) {
  return [&](size_t first, const StoredBounds& /*bounds*/) { return &expected[first]; };
}

ExpectedValues true_values_into(Values& outputs) {
  return [&](size_t first, const StoredBounds& bounds) {
    std::ranges::copy(bounds.values(), &outputs[first]);
    return &outputs[first];
  };
}

bool is_compared_bit_for_bit(const Graph& graph) {
  // Decoders differ in the sign of a zero.
  const auto has_blocks = [](const Storage& storage) { return storage.layout.type.quantized(); };
  return graph.sole_node() != nullptr && graph.sole_node()->op->family == Family::movement &&
         std::ranges::none_of(graph.storages, has_blocks);
}

Limits limits_by(const Graph& graph, const Sample& sample, const NodeContracts& contracts,
                 const Values& expected, const ExpectedValues& expected_at) {
  ContractMethods made(expected);
  NodeMethods methods(contracts.size());
  for (size_t node = 0; node < contracts.size(); ++node) {
    for (const Contract& contract : contracts[node])
      methods[node].push_back(made.of(graph, contract));
  }
  Values element(expected.size());
  QuantizingLimits quantizing(sample.codecs);
  Values decoded;
  evaluate_graph(
      graph, sample, methods, [&](const Type& type, int64_t first, const BoundedRow& row) {
        for_each_stored_part(type, row, [&](size_t lane, const StoredBounds& part) {
          part.find_limits(expected_at(first + lane, part), &element[first + lane]);
        });
        if (!type.quantized()) return;
        const auto in_row = [&](auto& all) { return std::span(all).subspan(first, row.size()); };
        const bool needs_codes = sample.computed != nullptr && has_few_levels(type);
        if (needs_codes && decoded.empty())
          decoded = read_outputs(sample.computed->outputs, sample.codecs);
        quantizing.add_row(type, in_row(expected),
                           needs_codes ? in_row(decoded) : std::span<double>(), in_row(element));
      });
  Limits limits = worst_case_limits(std::move(element));
  if (quantizing.energy() > 0 && !graph.as_written)
    limits.energy = std::min(limits.energy, quantizing.energy());
  limits.bit_for_bit = is_compared_bit_for_bit(graph);
  return limits;
}

}  // namespace

NodeContracts for_all_nodes(const Graph& graph, const Contract& contract) {
  NodeContracts all;
  for (const Node& node : graph.nodes) {
    Contract own = contract;
    if (graph.rounds_only_products && node.op->family != Family::product) {
      own.activations = contract.exp_argument;
      own.accumulator = f32_format;
    }
    const bool rounds_its_result =
        graph.holds_output(node.output.storage) || node.op->family == Family::product;
    if (!rounds_its_result) own.output = f32_format;
    all.push_back({std::move(own)});
  }
  return all;
}

Limits formula_limits(const Graph& graph, const Sample& sample, const Values& expected,
                      const NodeContracts& contracts) {
  return limits_by(graph, sample, contracts, expected, read_from(expected));
}

Expectation expect_by_formulas(const Graph& graph, const Sample& sample,
                               const NodeContracts& contracts) {
  Values outputs(graph.output_elements());
  Limits limits = limits_by(graph, sample, contracts, outputs, true_values_into(outputs));
  return {std::move(outputs), std::move(limits)};
}

void expect_each_run(const Graph& graph, const Sample& sample, const Contract& contract,
                     const ExpectationSink& sink) {
  const Rounding rounding = rounding_in(graph, contract);
  const Method method{.rounding = &rounding, .output = contract.output};
  Expectation own{{}, {.element = {}, .bit_for_bit = is_compared_bit_for_bit(graph)}};
  const ExpectedValues expected_at = true_values_into(own.outputs);
  evaluate_graph(graph, sample, {{method}},
                 [&](const Type& type, int64_t first, const BoundedRow& run) {
                   own.outputs.resize(run.size());
                   own.limits.element.resize(run.size());
                   for_each_stored_part(type, run, [&](size_t lane, const StoredBounds& part) {
                     part.find_limits(expected_at(lane, part), &own.limits.element[lane]);
                   });
                   own.limits.energy = worst_case_energy(own.limits.element);
                   sink(first, own);
                 });
}

}  // namespace test_ops
