#include "harness/search/calibrate.hpp"

#include <fmt/core.h>

#include "tools/commands/commands.hpp"
#include "tools/session.hpp"

namespace test_ops {

int calibrate_command(const Options& options) {
  Session session(options);
  std::string rules;
  const auto size = [](const std::vector<Case>& /*cases*/) { return 0; };
  const int status =
      session.run(size, [&](Target& target, const std::vector<Case>& cases, Reports& reports) {
        rules += calibrate(target, cases, session.plan, reports);
      });
  if (status != exit_passed) {
    warn(
        fmt::format("nothing was written to {}{}", options.written_path,
                    status == exit_failed ? "; mend the failures, or list them with --known" : ""));
    return status;
  }
  write_file(options.written_path,
             {"# Written by test-ops calibrate. Use it with --tolerances.\nversion = 1\n", rules});
  warn("wrote " + options.written_path);
  return status;
}

}  // namespace test_ops
