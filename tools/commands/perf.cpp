#include "tools/commands/commands.hpp"
#include "tools/session.hpp"

namespace test_ops {

int perf_command(const Options& options) {
  return Session(options).run_cases(options.cold ? Job::time_cold : Job::time_warm);
}

}  // namespace test_ops
