#include "harness/findings/clauses.hpp"

#include <fmt/format.h>

#include <bit>
#include <set>

namespace test_ops {
namespace {

using Kind = Feature::Kind;

std::string either(const std::set<std::string>& words, const char* last_link) {
  const std::vector<std::string> list(words.begin(), words.end());
  if (list.size() == 1) return list[0];
  return fmt::format("{} {} {}", fmt::join(std::span(list).first(list.size() - 1), ", "), last_link,
                     list.back());
}

/// Makes the clauses about one feature, from its values in the failing and the passing examples.
class ClauseMaker {
 public:
  ClauseMaker(std::string name, std::vector<const Feature*> failing,
              std::vector<const Feature*> passing, std::vector<Clause>& clauses)
      : name_(std::move(name)),
        failing_(std::move(failing)),
        passing_(std::move(passing)),
        clauses_(clauses) {}

  void make() {
    const Kind kind = failing_[0]->kind;
    if (kind == Kind::fact) return add_fact();
    add_values(kind);
    if (kind != Kind::word) add_bounds(kind);
    if (kind == Kind::count) add_multiples();
  }

 private:
  bool offer(std::string text, double cost, const std::function<bool(const Feature&)>& test) {
    if (!std::ranges::all_of(failing_, [&](const Feature* one) { return test(*one); }))
      return false;
    constexpr double cost_of_naming = 3;
    clauses_.push_back(
        {name_, std::move(text), cost_of_naming + cost + (failing_[0]->derived ? 2 : 0), test});
    return true;
  }

  void add_fact() {
    const double value = failing_[0]->number;
    offer(value == 1 ? name_ : failing_[0]->opposite, value == 1 ? 0.5 : 2,
          [value](const Feature& one) { return one.number == value; });
  }

  void add_values(Kind kind) {
    std::set<std::string> seen;
    std::set<std::string> others;
    for (const Feature* one : failing_) seen.insert(one->text);
    for (const Feature* one : passing_) {
      if (!seen.contains(one->text)) others.insert(one->text);
    }
    const auto is_seen = [seen](const Feature& one) { return seen.contains(one.text); };
    const auto count = static_cast<double>(seen.size());
    if (seen.size() == 1) {
      const double size = std::abs(failing_[0]->number);
      offer(fmt::format("{} = {}", name_, *seen.begin()),
            kind == Kind::count && size > 1 ? 4 + std::log2(size) / 2 : 1, is_seen);
    } else if (kind == Kind::word && seen.size() <= 6 && !failing_[0]->derived) {
      offer(fmt::format("{} is {}", name_, either(seen, "or")), 2.5 * count, is_seen);
    }
    if (kind != Kind::count && seen.size() > 1 && !others.empty() && others.size() <= 2) {
      offer(fmt::format("{} is not {}", name_, either(others, "or")),
            2.25 * static_cast<double>(others.size()),
            [others](const Feature& one) { return !others.contains(one.text); });
    }
  }

  /// Limits lie at powers of two, so one that fits between the passes and the failures is named.
  void add_bounds(Kind kind) {
    const auto [least, most] = std::ranges::minmax(failing_, {}, &Feature::number);
    const double low = least->number;
    const double high = most->number;
    double below = -INFINITY;
    for (const Feature* one : passing_)
      below = one->number < low ? std::max(below, one->number) : below;
    const auto is_round = [&](double size) {
      return kind == Kind::count && size >= 1 && std::has_single_bit(static_cast<uint64_t>(size));
    };
    const double power = kind == Kind::count && low > 1
                             ? static_cast<double>(std::bit_floor(static_cast<uint64_t>(low) - 1))
                             : 0;
    if (low > power && power >= below && (!is_round(low) || low - power == 1 || power == 0)) {
      offer(fmt::format("{} > {}", name_, power), power <= 1 ? 1 : 2.5,
            [power](const Feature& one) { return one.number > power; });
    } else {
      offer(fmt::format("{} >= {}", name_, least->text), is_round(low) ? 4 : 7,
            [low](const Feature& one) { return one.number >= low; });
    }
    offer(fmt::format("{} <= {}", name_, most->text), is_round(high) ? 5 : 8,
          [high](const Feature& one) { return one.number <= high; });
  }

  void add_multiples() {
    constexpr int64_t largest_tile = 4096;
    const auto remainder = [](const Feature& one, int64_t tile) {
      return static_cast<int64_t>(one.number) % tile;
    };
    for (int64_t tile = 2; tile <= largest_tile; tile *= 2) {
      const double size = std::log2(tile) / 8;
      offer(tile == 2 ? name_ + " is odd" : fmt::format("{} is no multiple of {}", name_, tile),
            2 + size, [=](const Feature& one) { return remainder(one, tile) != 0; });
      offer(tile == 2 ? name_ + " is even" : fmt::format("{} is a multiple of {}", name_, tile),
            5 - size, [=](const Feature& one) { return remainder(one, tile) == 0; });
      const int64_t rest = remainder(*failing_[0], tile);
      if (tile > 2 && rest != 0)
        offer(fmt::format("{} % {} = {}", name_, tile, rest), 5 + 4 * size,
              [=](const Feature& one) { return remainder(one, tile) == rest; });
    }
    offer(name_ + " is no power of two", 3, [](const Feature& one) {
      return !std::has_single_bit(static_cast<uint64_t>(static_cast<int64_t>(one.number)));
    });
  }

  std::string name_;
  std::vector<const Feature*> failing_;
  std::vector<const Feature*> passing_;
  std::vector<Clause>& clauses_;
};

std::vector<const Feature*> values_of(const std::string& name, const Examples& examples) {
  std::vector<const Feature*> values;
  for (const Features* example : examples) {
    if (const auto found = example->find(name); found != example->end())
      values.push_back(&found->second);
  }
  return values;
}

}  // namespace

std::vector<Clause> common_clauses(const Examples& failing, const Examples& passing) {
  std::vector<Clause> clauses;
  for (const auto& [name, feature] : *failing.at(0)) {
    std::vector<const Feature*> values = values_of(name, failing);
    if (values.size() == failing.size())
      ClauseMaker(name, std::move(values), values_of(name, passing), clauses).make();
  }
  return clauses;
}

}  // namespace test_ops
