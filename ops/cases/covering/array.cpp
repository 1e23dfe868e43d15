#include "ops/cases/covering/array.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

namespace test_ops {
namespace {

/// Some factors, and which combinations of their levels have met.
struct Meeting {
  std::vector<size_t> factors;
  std::vector<char> met{};
};

class CoveringSearch {
 public:
  explicit CoveringSearch(const CoveringProblem& problem)
      : problem_(problem), counts_(problem.level_counts), meetings_of_(counts_.size()) {
    add_meetings({});
    // The largest need the most rows, and those rows hold most of the others too.
    std::ranges::stable_sort(meetings_, std::greater(),
                             [](const Meeting& meeting) { return meeting.met.size(); });
    for (const Meeting& meeting : meetings_) {
      for (const size_t factor : meeting.factors) meetings_of_[factor].push_back(&meeting);
    }
    for (const LevelChoices& row : problem.given) note(row);
  }

  std::vector<CoveringRow> run() {
    std::vector<CoveringRow> rows;
    for (const Meeting& meeting : meetings_) {
      for (size_t cell = 0; cell < meeting.met.size(); ++cell) {
        if (meeting.met[cell] != 0) continue;
        std::optional<CoveringRow> row = row_for(meeting, cell);
        if (!row) continue;
        improve(*row, meeting, rows.size());
        note(rows.emplace_back(std::move(*row)).levels);
      }
    }
    return rows;
  }

 private:
  void add_meetings(const std::vector<size_t>& chosen) {
    if (chosen.size() == problem_.strength) {
      size_t cells = 1;
      for (const size_t factor : chosen) cells *= counts_[factor];
      meetings_.push_back({chosen, std::vector<char>(cells)});
      return;
    }
    for (size_t factor = chosen.empty() ? 0 : chosen.back() + 1; factor < counts_.size();
         ++factor) {
      std::vector<size_t> more = chosen;
      more.push_back(factor);
      add_meetings(more);
    }
  }

  size_t cell_of(const Meeting& meeting, const LevelChoices& levels) const {
    size_t cell = 0;
    for (const size_t factor : meeting.factors) cell = cell * counts_[factor] + levels[factor];
    return cell;
  }

  void note(const LevelChoices& levels) {
    for (Meeting& meeting : meetings_) meeting.met[cell_of(meeting, levels)] = 1;
  }

  /// Starts from the first row, and then from the first that has each of the wanted levels.
  std::optional<CoveringRow> row_for(const Meeting& meeting, size_t cell) const {
    std::vector<std::pair<size_t, size_t>> wanted;
    std::vector<size_t> origins = {0};
    for (auto factor = meeting.factors.rbegin(); factor != meeting.factors.rend(); ++factor) {
      const size_t level = wanted.emplace_back(*factor, cell % counts_[*factor]).second;
      cell /= counts_[*factor];
      const auto found = std::ranges::find_if(
          problem_.given, [&](const LevelChoices& levels) { return levels[*factor] == level; });
      if (found != problem_.given.end() && found != problem_.given.begin())
        origins.push_back(found - problem_.given.begin());
    }
    for (const size_t origin : origins) {
      CoveringRow row{origin, problem_.given[origin]};
      for (const auto& [factor, level] : wanted) row.levels[factor] = level;
      if (problem_.cost(row) <= problem_.most_cost) return row;
    }
    return std::nullopt;
  }

  /// Gives each other factor the level that makes the most new meetings. `turn` varies the order.
  void improve(CoveringRow& row, const Meeting& fixed, size_t turn) const {
    constexpr size_t most_tries = 3;
    const double allowed = std::max(problem_.cost(row), problem_.usual_cost);
    for (size_t i = 0; i < counts_.size(); ++i) {
      const size_t factor = (i + turn) % counts_.size();
      if (std::ranges::count(fixed.factors, factor) > 0) continue;
      size_t& level = row.levels[factor];
      const size_t first = level;
      std::vector<int> gains(counts_[factor]);
      for (level = 0; level < gains.size(); ++level) {
        for (const Meeting* meeting : meetings_of_[factor])
          gains[level] += 1 - meeting->met[cell_of(*meeting, row.levels)];
      }
      for (size_t tries = 0;; ++tries) {
        level = std::ranges::max_element(gains) - gains.begin();
        if (tries == most_tries || gains[level] <= gains[first]) level = first;
        if (level == first || problem_.cost(row) <= allowed) break;
        gains[level] = -1;
      }
    }
  }

  const CoveringProblem& problem_;
  const std::vector<size_t>& counts_;
  std::vector<Meeting> meetings_;
  std::vector<std::vector<const Meeting*>> meetings_of_;
};

}  // namespace

std::vector<CoveringRow> covering_rows(const CoveringProblem& problem) {
  return CoveringSearch(problem).run();
}

}  // namespace test_ops
