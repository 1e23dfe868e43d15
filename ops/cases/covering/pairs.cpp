#include "ops/cases/covering/pairs.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

#include "ops/cases/covering/array.hpp"

namespace test_ops {
namespace {

/// A parameter that has no more values than this is an option, and not a size.
constexpr size_t most_options = 6;

std::string size_class(int64_t size) {
  constexpr std::array<int64_t, 5> largest = {0, 1, 8, 96, 2048};
  return std::to_string(std::ranges::lower_bound(largest, size) - largest.begin()) +
         (size % 8 == 0 ? "" : " odd");
}

/// An op's own rules try the orders of the axes; most kernels care only where the rows go.
std::string order_class(std::span<const int64_t> order) {
  if (std::ranges::is_sorted(order)) return "unchanged";
  return fmt::format("lanes to {}, rows {}", std::min<int64_t>(order[0], 1),
                     order[1] == 1 ? "stay" : "move");
}

/// A parameter, or one number of it.
struct Factor {
  size_t field;
  std::optional<size_t> index{};
  bool is_size = false;
  std::vector<std::string> classes{};
  /// For each class, the first case that has it.
  std::vector<size_t> examples{};

  std::string class_in(const Fields& fields) const {
    if (fields[field].is_order()) return order_class(fields[field].integers());
    if (!index) return fields[field].text();
    const int64_t number = fields[field].integers()[*index];
    return is_size ? size_class(number) : std::to_string(number);
  }

  void copy(const Fields& from, const Fields& to) const {
    if (index) {
      to[field].integers()[*index] = from[field].integers()[*index];
    } else if (Type* const* type = std::get_if<Type*>(&to[field].value)) {
      **type = *std::get<Type*>(from[field].value);
    } else {
      to[field].assign(from[field].text(), {});
    }
  }
};

size_t count_classes(const Factor& factor, const std::vector<Fields>& rows) {
  std::set<std::string> classes;
  for (const Fields& fields : rows) classes.insert(factor.class_in(fields));
  return classes.size();
}

std::vector<Factor> varied_factors(const std::vector<Fields>& rows) {
  std::vector<Factor> factors;
  for (size_t field = 0; field < rows[0].size(); ++field) {
    const Field& first = rows[0][field];
    const size_t values = count_classes({field}, rows);
    if (values <= most_options || first.integers().empty() || !first.choices.empty() ||
        first.is_order()) {
      if (values > 1) factors.push_back({field});
      continue;
    }
    for (size_t index = 0; index < first.integers().size(); ++index) {
      const size_t numbers = count_classes({field, index}, rows);
      if (numbers > 1) factors.push_back({field, index, numbers > most_options});
    }
  }
  return factors;
}

}  // namespace

double work_if_judged(const Case& subject) {
  return is_valid(subject) && missing_variant(subject).empty() ? work_of(subject) : INFINITY;
}

std::vector<Case> missing_pairs(std::vector<Case> cases) {
  if (cases.empty()) return {};
  std::multimap<double, Case> by_work;
  for (Case& subject : cases) by_work.emplace(work_of(subject), std::move(subject));
  std::vector<const Case*> sorted;
  std::vector<Fields> rows;
  for (auto& [work, subject] : by_work) {
    sorted.push_back(&subject);
    rows.push_back(fields_of(subject));
  }
  std::vector<Factor> factors = varied_factors(rows);
  CoveringProblem problem{{}, 2, std::vector<LevelChoices>(rows.size()), {}, 6e6, 1e6};
  for (Factor& factor : factors) {
    for (size_t row = 0; row < rows.size(); ++row) {
      const std::string own = factor.class_in(rows[row]);
      const size_t level = std::ranges::find(factor.classes, own) - factor.classes.begin();
      problem.given[row].push_back(level);
      if (level < factor.classes.size()) continue;
      factor.classes.push_back(own);
      factor.examples.push_back(row);
    }
    problem.level_counts.push_back(factor.classes.size());
  }
  const auto case_of = [&](const CoveringRow& row) {
    Case subject = *sorted[row.origin];
    const Fields fields = fields_of(subject);
    for (size_t i = 0; i < factors.size(); ++i) {
      if (row.levels[i] != problem.given[row.origin][i])
        factors[i].copy(rows[factors[i].examples[row.levels[i]]], fields);
    }
    return subject;
  };
  problem.cost = [&](const CoveringRow& row) { return work_if_judged(case_of(row)); };
  std::vector<Case> added;
  for (const CoveringRow& row : covering_rows(problem)) added.push_back(case_of(row));
  return added;
}

}  // namespace test_ops
