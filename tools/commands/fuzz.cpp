#include "harness/search/fuzz.hpp"

#include <fmt/format.h>

#include "tools/commands/commands.hpp"
#include "tools/session.hpp"

namespace test_ops {

int fuzz_command(const Options& options) {
  Session session(options);
  const double seconds = options.budget_seconds / static_cast<double>(session.targets.size());
  const auto size = [](const std::vector<Case>& /*cases*/) { return 0; };
  return session.run(size, [&](Target& target, const std::vector<Case>& cases, Reports& reports) {
    const std::vector<std::string> found =
        run_fuzz(target, cases, session.selection, session.plan, seconds, reports);
    if (found.empty() || options.written_path.empty()) return;
    append_to_file(options.written_path,
                   fmt::format("\n# Found by test-ops fuzz.\n{}\n", fmt::join(found, "\n")));
  });
}

}  // namespace test_ops
