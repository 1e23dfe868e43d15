#pragma once

#include "harness/runner.hpp"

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

}  // namespace test_ops
