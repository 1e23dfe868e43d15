#pragma once

#include <functional>

#include "harness/findings/features.hpp"

namespace test_ops {

/// A statement about one feature, such as "m is odd".
struct Clause {
  std::string feature;
  std::string text;
  /// In bits: how far-fetched it is.
  double cost = 0;
  std::function<bool(const Feature&)> test;

  bool holds(const Features& features) const {
    const auto found = features.find(feature);
    return found != features.end() && test(found->second);
  }
};

using Examples = std::vector<const Features*>;

/// Those that hold for every failing example.
std::vector<Clause> common_clauses(const Examples& failing, const Examples& passing);

}  // namespace test_ops
