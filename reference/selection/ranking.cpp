// The ops that give the places of the largest values of a row. Where values tie, any order is
// right.
#include <numeric>

#include "reference/families.hpp"

namespace test_ops {
namespace {

/// Whether these are distinct places of the row, and none that is left out must beat one of them.
bool is_right_choice(const BoundedRow& x, std::span<const double> places, bool in_order) {
  std::vector<bool> chosen(x.size());
  for (const double place : places) {
    if (!(place >= 0 && place < static_cast<double>(x.size())) ||
        chosen[static_cast<size_t>(place)])
      return false;
    chosen[static_cast<size_t>(place)] = true;
  }
  double to_beat = -INFINITY;
  for (size_t i = 0; i < x.size(); ++i) to_beat = chosen[i] ? to_beat : std::max(to_beat, x[i].low);
  for (auto place = places.rbegin(); place != places.rend(); ++place) {
    const Bounded& value = x[static_cast<size_t>(*place)];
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
      BoundedRow places(answer.begin(), answer.end());
      places.resize(count);
      at.write(row, places);
      continue;
    }
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + count, std::greater(),
                              [&](int32_t place) { return std::pair(x[place].value, -place); });
    at.write(row, {order.begin(), order.begin() + count});
  }
}

}  // namespace

Formulas ranking_formulas() {
  return {{"ARGSORT", [](const Evaluation& at) { rank_rows(at, at.node.integer(0) == 0, true); }},
          {"TOP_K", [](const Evaluation& at) { rank_rows(at, false, false); }}};
}

}  // namespace test_ops
