#include "tools/commands/commands.hpp"
#include "tools/session.hpp"

namespace test_ops {

int list_command(const Options& options) {
  const auto size = [](const std::vector<Case>& /*cases*/) { return 0; };
  return Session(options).run(size,
                              [](Target& target, const std::vector<Case>& cases, Reports& reports) {
                                if (cases.empty()) warn("no case was selected");
                                for (const Case& subject : cases)
                                  reports.add(target.case_record("case", subject));
                              });
}

}  // namespace test_ops
