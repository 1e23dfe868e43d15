#pragma once

#include "harness/workers/runner.hpp"

namespace test_ops {

struct Failure {
  Case subject;
  Draw draw;
  Outcome outcome;
};

/// The first failed sample of a task.
std::optional<Failure> first_failure(const FinishedTask& finished);

/// Whether other cases had a part in it, so that the case alone does not show it.
bool needs_other_cases(const Outcome& outcome);

inline constexpr const char* lack_of_memory_text = "too little memory; see `ulimit -v`";

/// Its message, with a lack of memory put into words.
std::string error_text(const std::exception& error);
/// No fault of a backend, so the program ends with status 2.
bool is_lack_of_memory(const std::exception& error);

/// What a backend said as it died, without the numbers that vary from case to case.
std::string death_message(const Outcome& outcome);

bool fails_alike(const Outcome& original, const Outcome& other);

}  // namespace test_ops
