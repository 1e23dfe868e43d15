#include "backends/ggml/watch/windows/parts.hpp"

#include <random>

namespace test_ops::watch {
namespace {

/// Empty for all, as in Picks.
using Indices = std::vector<int64_t>;

// Efforts, in elements that the judge must read.
constexpr int64_t effort_of_part = 1 << 19;
constexpr int64_t effort_of_sample = 1 << 13;
/// An element of a formula costs about as much as this many weights.
constexpr int64_t cost_of_formula = 8;
/// Each row of the weights meets at least this many tokens, if there are as many.
constexpr int64_t few_tokens = 4;

/// Runs of nearly equal lengths, which hold every index.
std::vector<Indices> strips(int64_t count, int64_t cost_of_each, int64_t least_length = 1) {
  const int64_t longest = std::max(effort_of_part / cost_of_each, least_length);
  const int64_t number = (count + longest - 1) / longest;
  std::vector<Indices> found(number);
  for (int64_t i = 0; i < count && number > 1; ++i) found[i * number / count].push_back(i);
  return found;
}

class Parts {
 public:
  Parts(const Group& group, const Sampling& sampling)
      : first_(group.nodes[0]),
        result_(group.nodes.back()),
        sampling_(sampling),
        random_(sampling.seed) {
    auto [row, lane] = sampling.wanted.value_or(std::pair(0, 0));
    wanted_ = {lane, row % result_->ne[1], row / result_->ne[1] % result_->ne[2], 0};
  }

  std::vector<Picks> of_rows() {
    const int64_t cost = cost_of_formula * elements_of(result_) / result_->ne[1];
    if (sampling_.depth < Depth::cover) return {{{{}, some(1, effort_of_sample / cost, 4)}}};
    std::vector<Picks> parts;
    for (const Indices& rows : strips(result_->ne[1], cost)) parts.push_back({{{}, rows}});
    return parts;
  }

  std::vector<Picks> of_queries() {
    // The keys and values are read once for all the queries of a part.
    constexpr int64_t queries_for_a_read = 8;
    const int64_t cost = std::max<int64_t>(
        elements_of(result_) / result_->ne[2] * first_->src[1]->ne[1] / queries_for_a_read, 1);
    if (sampling_.depth < Depth::every_output) {
      const int64_t effort = sampling_.depth == Depth::cover ? effort_of_part : effort_of_sample;
      return {{{{}, {}, some(2, effort / cost, 2)}}};
    }
    std::vector<Picks> parts;
    for (const Indices& queries : strips(result_->ne[2], cost, 4 * queries_for_a_read))
      parts.push_back({{{}, {}, queries}});
    return parts;
  }

  std::vector<Picks> of_product() {
    const bool has_experts = op_of(first_) == "MUL_MAT_ID";
    const size_t axis = has_experts ? 2 : 1;
    const int64_t tokens = result_->ne[axis];
    const int64_t token_cost = elements_of(first_->src[1]) / tokens;
    const auto row_cost = [&](int64_t uses) {
      const Tensor* weights = first_->src[0];
      return weights->ne[0] *
             (has_experts ? std::min(uses, weights->ne[2]) : weights->ne[2] * weights->ne[3]);
    };
    const int64_t full_row_cost = row_cost(tokens * result_->ne[1]);
    const auto part = [&](const Indices& rows, const Indices& some_tokens) {
      Picks picks = {rows};
      picks[axis] = some_tokens;
      return picks;
    };
    const auto some_rows = [&] { return some(0, effort_of_sample / full_row_cost, 8); };
    std::vector<Picks> parts;
    if (sampling_.depth == Depth::every_output ||
        (sampling_.depth == Depth::cover && tokens <= few_tokens + 2)) {
      for (const Indices& some_tokens : strips(tokens, token_cost)) {
        for (const Indices& rows : strips(result_->ne[0], full_row_cost, 8))
          parts.push_back(part(rows, some_tokens));
      }
      return parts;
    }
    if (sampling_.depth == Depth::cover) {
      for (const Indices& some_tokens : strips(tokens, token_cost))
        parts.push_back(part(some_rows(), some_tokens));
      for (const Indices& rows : strips(result_->ne[0], full_row_cost, 8)) {
        if (!has_experts) parts.push_back(part(rows, some(axis, few_tokens - 2, 1)));
      }
    } else {
      parts.push_back(part(some_rows(), some(axis, effort_of_sample / token_cost, 2)));
    }
    for (const auto& [token, slots] : slots_by_token()) {
      for (const Indices& rows : strips(result_->ne[0], row_cost(std::ssize(slots)), 8))
        parts.push_back({rows, slots, {token}});
    }
    return parts;
  }

 private:
  /// Both edges, and runs of neighbours, since kernels take rows in tiles.
  Indices some(size_t axis, int64_t about, int64_t run) {
    const int64_t count = result_->ne[axis];
    const int64_t runs = std::max<int64_t>(about / run, 1);
    if (runs * run + 2 >= count) return {};
    std::set<int64_t> indices = {0, count - 1, std::min(wanted_[axis], count - 1)};
    // Equal sizes let the judge use one form again.
    while (std::ssize(indices) < runs * run + 2) {
      const int64_t start = static_cast<int64_t>(random_() % count) / run * run;
      for (int64_t index = start;
           index < std::min(start + run, count) && std::ssize(indices) < runs * run + 2; ++index)
        indices.insert(index);
    }
    return {indices.begin(), indices.end()};
  }

  std::map<int64_t, Indices> slots_by_token() const {
    std::map<int64_t, Indices> slots;
    for (const auto [slot, token] : sampling_.experts) slots[token].push_back(slot);
    return slots;
  }

  const Tensor* first_;
  const Tensor* result_;
  const Sampling& sampling_;
  std::minstd_rand random_;
  Shape wanted_{};
};

}  // namespace

std::vector<Picks> parts_to_judge(const Group& group, const Sampling& sampling) {
  // A product of rows without elements has a result, but no effort to divide by.
  if (std::ranges::any_of(group.operands(),
                          [](const Tensor* one) { return elements_of(one) == 0; }))
    return {Picks{}};
  Parts parts(group, sampling);
  switch (division_of(group)) {
    case Division::product:
      return parts.of_product();
    case Division::queries:
      return parts.of_queries();
    case Division::rows:
      return parts.of_rows();
    case Division::none:
      break;
  }
  return {Picks{}};
}

}  // namespace test_ops::watch
