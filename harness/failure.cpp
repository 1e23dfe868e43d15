#include "harness/failure.hpp"

namespace test_ops {

std::optional<Failure> first_failure(const FinishedTask& finished) {
  for (size_t i = 0; i < finished.outcomes.size(); ++i) {
    if (is_failure(finished.outcomes[i].status))
      return Failure{finished.task.subject, finished.task.draws[i], finished.outcomes[i]};
  }
  return std::nullopt;
}

std::string death_message(const Outcome& outcome) {
  if (outcome.status != Status::crash) return outcome.kind == "error" ? outcome.reason : "";
  const std::string output = outcome.extra.value("backend_output", "");
  std::string line = output.substr(output.rfind('\n') + 1);
  std::erase_if(line, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return line;
}

}  // namespace test_ops
