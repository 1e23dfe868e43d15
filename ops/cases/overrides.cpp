#include "ops/cases/overrides.hpp"

#include <algorithm>
#include <set>

#include "ops/near_miss.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

void override_key(std::vector<Case>& cases, std::string_view assignment, const Types& types) {
  const size_t equals = assignment.find('=');
  require(equals != std::string_view::npos, "'{}' is not key=value", assignment);
  const std::string key(trimmed(assignment.substr(0, equals)));
  std::set<std::string> keys;
  for (Case& subject : cases) {
    // Its fields only describe its text.
    if (subject.op().family == Family::graph) continue;
    for (const Field& field : fields_of(subject)) {
      keys.emplace(field.name);
      if (field.name == key) field.assign(trimmed(assignment.substr(equals + 1)), types);
    }
  }
  index_of_name("key", key, {keys.begin(), keys.end()});
}

}  // namespace

std::vector<Case> overridden(std::vector<Case> cases, const std::vector<std::string>& overrides,
                             const Types& types) {
  if (overrides.empty() || cases.empty()) return cases;
  for (const std::string& assignment : overrides) override_key(cases, assignment, types);
  // For its complaint.
  if (std::ranges::none_of(cases, is_valid)) graph_of(cases.front());
  std::erase_if(cases, [](const Case& subject) { return !is_valid(subject); });
  return cases;
}

}  // namespace test_ops
