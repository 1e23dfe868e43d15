#include "ops/product/routing.hpp"

#include <algorithm>
#include <numeric>

#include "ops/require.hpp"

namespace test_ops {

void check_routing(int64_t experts, int64_t used) {
  require(experts >= 1 && experts <= INT32_MAX, "n_mats must be from 1 to 2^31 - 1");
  require(used >= 1 && used <= experts, "n_used={} must be from 1 to n_mats={}", used, experts);
}

View add_routing(Graph& graph, int64_t experts, int64_t used, int64_t tokens, int64_t offset) {
  require_counts("ids_offset", {offset}, 0);
  const Type& type = type_named("i32");
  View ids = graph.add_corner("ids", type, {experts + offset, tokens, 1, 1}, {used, tokens, 1, 1});
  ids.offset = type.bytes(offset);
  return ids;
}

// Stored seeds depend on every draw here, and on their order.
void generate_routing(const Sample& sample, uint16_t input, int64_t experts) {
  const Tensor& ids = sample.input(input);
  Stream stream = sample.stream(input);
  std::vector<int32_t> ranking(experts);
  std::iota(ranking.rbegin(), ranking.rend(), 0);
  const auto shuffle_first = [&](int64_t count, int64_t among) {
    for (int64_t i = 0; i < count; ++i) std::swap(ranking[i], ranking[i + stream.below(among - i)]);
  };
  // Skewed routing: all tokens go to the same few experts, the last among them. The rest are idle.
  const bool skewed =
      sample.draw.profile == Profile::hard || sample.draw.profile == Profile::extreme;
  const int64_t used = ids.shape[0];
  const int64_t busy = skewed ? std::min(used + stream.below(2), experts) : experts;
  for (int64_t i = 1; skewed && i < busy; ++i)
    std::swap(ranking[i], ranking[i + stream.below(experts - i)]);
  for (int64_t token = 0; token < ids.rows(); ++token) {
    shuffle_first(used, busy);
    std::ranges::copy(std::as_bytes(std::span(ranking)), ids.row(token));
  }
}

void repeat_experts(const Sample& sample, uint16_t input) {
  const Tensor& ids = sample.input(input);
  Stream stream = sample.second_stream(input);
  // A kernel whose list of columns is too short then spoils the next expert's, and not the heap.
  constexpr int32_t favourite = 0;
  for (int64_t token = 0; token < ids.rows(); ++token) {
    for (int64_t slot = 0; slot < ids.shape[0]; ++slot) {
      if (!stream.one_in(4)) store(ids.row(token) + slot * ids.strides[0], favourite);
    }
  }
}

void skip_experts(const Sample& sample, uint16_t input) {
  const Tensor& ids = sample.input(input);
  Stream stream = sample.second_stream(input);
  // One slot is always skipped. The next is kept, so that the result is not all zeros.
  const int64_t slots = ids.shape[0];
  const int64_t skipped = stream.below(ids.elements());
  const int64_t kept = (skipped + 1) % ids.elements();
  for (int64_t token = 0; token < ids.rows(); ++token) {
    const bool is_idle = stream.one_in(6);
    for (int64_t i = token * slots; i < (token + 1) * slots; ++i) {
      if (i == skipped || (i != kept && (is_idle || stream.one_in(4))))
        store(ids.row(token) + i % slots * ids.strides[0], int32_t{-1});
    }
  }
}

int64_t RoutedProduct::expert_of(int64_t column) const {
  const int64_t slots = sample.operands.output().shape[1];
  if (ids.data == nullptr) return column / slots;
  return load<int32_t>(ids.row(column / slots) + column % slots * ids.strides[0]);
}

void RoutedProduct::for_each_expert(const Action& action) const {
  std::vector<std::vector<int64_t>> taken(weights.rows() / rows());
  for (int64_t column = 0; column < columns(); ++column) {
    if (const int64_t expert = expert_of(column); expert >= 0) taken[expert].push_back(column);
  }
  for (const std::vector<int64_t>& some : taken) {
    if (!some.empty()) for_columns(some, action);
  }
}

void RoutedProduct::for_columns(std::span<const int64_t> columns, const Action& action) const {
  const MulMat op{weights.type, activations.type, rows(), std::ssize(columns), weights.shape[0]};
  const Layout gathered = Layout::dense(op.type_b, {op.k, op.n, 1, 1});
  const int64_t sharers = this->columns() / activations.rows();
  std::vector<std::byte> bytes(gathered.extent());
  for (int64_t j = 0; j < op.n; ++j) {
    std::copy_n(activations.row(columns[j] / sharers), gathered.strides[1],
                &bytes[gathered.row_offset(j)]);
  }
  Tensor expert{Layout::dense(op.type_a, {op.k, op.m, 1, 1}),
                weights.row(expert_of(columns[0]) * op.m)};
  expert.strides[1] = weights.strides[1];
  action(op, {{{expert, {gathered, bytes.data()}}, {}}, sample.codecs, sample.draw}, columns);
}

}  // namespace test_ops
