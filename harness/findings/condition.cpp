#include "harness/findings/condition.hpp"

#include <boost/dynamic_bitset.hpp>
#include <cmath>
#include <numbers>
#include <set>

namespace test_ops {
namespace {

constexpr size_t most_clauses = 4;
constexpr size_t beam_width = 40;

struct Candidate {
  /// Indices of clauses.
  std::set<size_t> chosen;
  /// The passing examples that meet them.
  boost::dynamic_bitset<> left;
  double clause_bits = 0;
  double bits = 0;
};

/// To say which of the examples that meet a condition fail.
double bits_to_choose(size_t failing, size_t passing) {
  const auto log_factorial = [](size_t count) {
    return std::lgamma(static_cast<double>(count) + 1);
  };
  return (log_factorial(failing + passing) - log_factorial(failing) - log_factorial(passing)) /
         std::numbers::ln2;
}

}  // namespace

std::string SharedCondition::text() const {
  std::string text;
  for (size_t i = 0; i < clauses.size(); ++i)
    text += (i == 0 ? "" : i + 1 == clauses.size() ? " and " : ", ") + clauses[i].text;
  return text;
}

bool SharedCondition::holds(const Features& features) const {
  return std::ranges::all_of(clauses, [&](const Clause& clause) { return clause.holds(features); });
}

SharedCondition separate(const Examples& failing, const Examples& passing) {
  const std::vector<Clause> clauses = common_clauses(failing, passing);
  std::vector<boost::dynamic_bitset<>> meeting(clauses.size());
  for (size_t i = 0; i < clauses.size(); ++i) {
    for (const Features* example : passing) meeting[i].push_back(clauses[i].holds(*example));
  }
  Candidate best{{},
                 ~boost::dynamic_bitset<>(passing.size()),
                 0,
                 bits_to_choose(failing.size(), passing.size())};
  // A suite's cases come in families, so many examples are less evidence than they seem.
  const double weight = std::max(1.0, best.bits / 200);
  std::vector<Candidate> beam = {best};
  for (size_t round = 0; round < most_clauses; ++round) {
    std::map<std::set<size_t>, Candidate> longer;
    for (const Candidate& shorter : beam) {
      for (size_t i = 0; i < clauses.size(); ++i) {
        Candidate next{shorter.chosen, shorter.left & meeting[i],
                       shorter.clause_bits + weight * clauses[i].cost};
        if (next.left == shorter.left) continue;
        next.chosen.insert(i);
        next.bits = next.clause_bits + bits_to_choose(failing.size(), next.left.count());
        longer.emplace(next.chosen, next);
      }
    }
    beam.clear();
    for (auto& entry : longer) beam.push_back(std::move(entry.second));
    std::ranges::stable_sort(beam, {}, &Candidate::bits);
    beam.resize(std::min(beam.size(), beam_width));
    if (!beam.empty() && beam[0].bits < best.bits) best = beam[0];
  }
  SharedCondition condition{{}, static_cast<int64_t>(best.left.count())};
  for (const size_t i : best.chosen) condition.clauses.push_back(clauses[i]);
  std::stable_partition(
      condition.clauses.begin(), condition.clauses.end(),
      [](const Clause& clause) { return clause.feature.find("type") != std::string::npos; });
  return condition;
}

}  // namespace test_ops
