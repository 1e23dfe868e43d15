#pragma once

#include "harness/plan/targets/target.hpp"

namespace test_ops {

/// A note for each name in a tolerance or known file that is probably mistyped, since the entry
/// would never apply. `list` is the name of its entries: "rules" or "known".
std::vector<std::string> idle_entry_notes(std::string_view text, const std::string& file_name,
                                          const std::string& list,
                                          const std::vector<Target>& targets, const Types& types);

}  // namespace test_ops
