#include "tools/commands/commands.hpp"
#include "tools/session.hpp"

namespace test_ops {

int test_command(const Options& options) {
  return options.rerun_path.empty() ? Session(options).run_cases(Job::judge)
                                    : rerun_command(options);
}

}  // namespace test_ops
