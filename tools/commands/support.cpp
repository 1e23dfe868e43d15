#include "tools/commands/commands.hpp"
#include "tools/session.hpp"

namespace test_ops {

int support_command(const Options& options) {
  return Session(options).run_cases(Job::ask_support);
}

}  // namespace test_ops
