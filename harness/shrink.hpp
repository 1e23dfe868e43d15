#pragma once

#include "harness/target.hpp"

namespace test_ops {

struct Failure {
  Case subject;
  Draw draw;
  Outcome outcome;
};

/// The first failed sample of a task.
std::optional<Failure> first_failure(const FinishedTask& finished);

/// What a backend said as it died, without the numbers that vary from case to case.
std::string death_message(const Outcome& outcome);

/// Valid cases that differ from `subject` in one parameter and are simpler, simplest first.
std::vector<Case> simpler_cases(const Case& subject);

/// The simplest case found within `seconds` that fails in the same way.
Failure shrink(Target& target, uint64_t seed, Failure failure, double seconds);

}  // namespace test_ops
