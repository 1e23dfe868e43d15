#pragma once

#include <map>

#include "ops/cases/case.hpp"

namespace test_ops {

/// One thing about a case that a fault may depend on.
struct Feature {
  /// The name of a `fact` is a whole clause, which holds if its number is 1.
  enum class Kind { fact, word, real, count };

  Kind kind = Kind::word;
  std::string text;
  double number = 0;
  /// Whether it is no parameter of the case, and so harder to act on.
  bool derived = false;
  /// For a fact, the opposite clause.
  std::string opposite{};
};

using Features = std::map<std::string, Feature>;

Feature count_feature(int64_t count, bool derived = false);
Features features_of(const Case& subject);

/// Those of a case that we cannot read: its `key=value` pairs.
Features features_of_text(std::string_view text);

}  // namespace test_ops
