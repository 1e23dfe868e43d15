#pragma once

#include "harness/plan/targets/target.hpp"
#include "harness/search/failure.hpp"

namespace test_ops {

struct Reproduced {
  /// On the inputs that the program has.
  Outcome outcome;
  Reproducer program;
};

/// Finds the plainest inputs on which the case still fails in the same way, and has the backend
/// write a program with them. Throws std::invalid_argument.
Reproduced reproduce(Target& target, uint64_t seed, const Failure& failure);

}  // namespace test_ops
