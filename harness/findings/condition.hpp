#pragma once

#include "harness/findings/clauses.hpp"

namespace test_ops {

/// What all failing examples share, and passing ones mostly lack.
struct SharedCondition {
  std::vector<Clause> clauses;
  /// The passing examples that meet it all the same.
  int64_t exceptions = 0;

  /// "type_a is quantized, n = 1 and m is odd"; empty if nothing sets the failures apart.
  std::string text() const;
  bool holds(const Features& features) const;
};

/// The one that says in the fewest bits which examples fail, so that chance earns no clause.
SharedCondition separate(const Examples& failing, const Examples& passing);

}  // namespace test_ops
