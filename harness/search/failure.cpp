#include "harness/search/failure.hpp"

#include <system_error>

namespace test_ops {

std::optional<Failure> first_failure(const FinishedTask& finished) {
  for (size_t i = 0; i < finished.outcomes.size(); ++i) {
    if (is_failure(finished.outcomes[i].status))
      return Failure{finished.task.subject, finished.task.draws[i], finished.outcomes[i]};
  }
  return std::nullopt;
}

bool needs_other_cases(const Outcome& outcome) {
  return outcome.kind == "leak" || outcome.extra.contains("next_case");
}

std::string error_text(const std::exception& error) {
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  if (system != nullptr && system->code() == std::errc::resource_unavailable_try_again)
    return "too little memory, or too many threads; see `ulimit -v` and `ulimit -u`";
  const bool memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
                      (system != nullptr && system->code() == std::errc::not_enough_memory);
  return memory ? lack_of_memory_text : error.what();
}

bool is_lack_of_memory(const std::exception& error) {
  return error_text(error).starts_with("too little memory");
}

std::string death_message(const Outcome& outcome) {
  if (needs_other_cases(outcome)) return outcome.kind;
  if (outcome.status != Status::crash) return outcome.kind == "error" ? outcome.reason : "";
  const std::string output = outcome.extra.value("backend_output", "");
  std::string line = output.substr(output.rfind('\n') + 1);
  // The C library finds a corrupt heap in many ways, and none of them names the cause.
  if (matches_any({"free(): *", "malloc*(): *", "realloc(): *", "munmap_chunk(): *", "corrupted *",
                   "double free or corruption*", "Fatal glibc error: malloc*"},
                  line))
    return "";
  std::erase_if(line, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return line;
}

bool fails_alike(const Outcome& original, const Outcome& other) {
  return is_failure(other.status) && other.kind == original.kind &&
         death_message(other) == death_message(original);
}

}  // namespace test_ops
