// The ops whose results are indices or counts. Where values tie, any order is right.
#include <numeric>

#include "reference/families.hpp"

namespace test_ops {
namespace {

/// Whether these are distinct indices of the row, and none that is left out must beat one of them.
bool is_right_choice(const BoundedRow& x, std::span<const double> indices, bool in_order) {
  std::vector<bool> chosen(x.size());
  for (const double index : indices) {
    if (!(index >= 0 && index < static_cast<double>(x.size())) ||
        chosen[static_cast<size_t>(index)])
      return false;
    chosen[static_cast<size_t>(index)] = true;
  }
  double to_beat = -INFINITY;
  for (size_t i = 0; i < x.size(); ++i) to_beat = chosen[i] ? to_beat : std::max(to_beat, x[i].low);
  for (auto index = indices.rbegin(); index != indices.rend(); ++index) {
    const Bounded& value = x[static_cast<size_t>(*index)];
    if (value.high < to_beat) return false;
    if (in_order) to_beat = std::max(to_beat, value.low);
  }
  return true;
}

void rank_rows(const Evaluation& at, bool ascending, bool in_order) {
  const size_t answered = at.answer.size() / at.output.rows();
  const int64_t count = at.output.shape[0];
  BoundedRow x;
  std::vector<int32_t> order(at.inputs[0].shape()[0]);
  for (int64_t row = 0; row < at.output.rows(); ++row) {
    at.inputs[0].read_exactly(row, x);
    if (ascending) std::ranges::transform(x, x.begin(), std::negate());
    const auto answer = at.answer.subspan(row * answered, answered);
    if (answered > 0 && (at.method.answer_is_right || is_right_choice(x, answer, in_order))) {
      // Nothing reads the part of a row that the answer lacks.
      BoundedRow indices(answer.begin(), answer.end());
      indices.resize(count);
      at.write(row, indices);
      continue;
    }
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + count, std::greater(),
                              [&](int32_t index) { return std::pair(x[index].value, -index); });
    at.write(row, {order.begin(), order.begin() + count});
  }
}

void find_largest(const Evaluation& at) {
  BoundedRow indices(at.output.shape[0]);
  Values x;
  Values errors;
  for (size_t row = 0; row < indices.size(); ++row) {
    at.inputs[0].read_values(static_cast<int64_t>(row), x, &errors);
    const auto error = [&](size_t lane) { return errors.empty() ? 0 : errors[lane]; };
    const size_t first = std::ranges::max_element(x) - x.begin();
    const double given = row < at.answer.size() ? at.answer[row] : -1;
    const size_t lane =
        given >= 0 && given < static_cast<double>(x.size()) ? static_cast<size_t>(given) : first;
    const bool ties = at.method.answer_is_right || x[lane] + error(lane) >= x[first] - error(first);
    indices[row] = static_cast<double>(ties ? lane : first);
  }
  at.write(0, indices);
}

void count_equal(const Evaluation& at) {
  int64_t count = 0;
  Values left;
  Values right;
  for (int64_t row = 0; row < at.inputs[0].rows(); ++row) {
    at.inputs[0].read_values(row, left);
    at.inputs[1].read_values(row, right);
    for (size_t i = 0; i < left.size(); ++i) count += left[i] == right[i] ? 1 : 0;
  }
  at.write(0, {static_cast<double>(count)});
}

}  // namespace

Formulas ranking_formulas() {
  return {{&ops::argmax, find_largest},
          {&ops::count_equal, count_equal},
          {&ops::argsort,
           [](const Evaluation& at) { rank_rows(at, at.node.integer("order") == 0, true); }},
          {&ops::top_k, [](const Evaluation& at) { rank_rows(at, false, false); }}};
}

}  // namespace test_ops
