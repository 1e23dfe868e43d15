// A record, with the text that Python shows for it.
#pragma once

#include <fmt/format.h>

#include "harness/report/tally.hpp"
#include "harness/report/text.hpp"

namespace test_ops::python {

inline std::string failure_text(const Record& result) {
  return fmt::format("{}\n  {}", title_text(result), fmt::join(failure_lines(result), "\n  "));
}

/// Only a failure has a text.
inline Json result_answer(const Record& result) {
  return {{"record", result}, {"text", failure_count(result) > 0 ? failure_text(result) : ""}};
}

inline Json sweep_answer(const Record& sweep) {
  std::string text = sweep_text(sweep);
  for (const Record& failed : failed_results(sweep)) text += failure_text(failed) + "\n";
  return {{"record", sweep}, {"text", text}};
}

}  // namespace test_ops::python
