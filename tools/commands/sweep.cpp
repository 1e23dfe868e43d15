#include "harness/search/sweep.hpp"

#include "tools/commands/commands.hpp"
#include "tools/session.hpp"

namespace test_ops {

int sweep_command(const Options& options) {
  Session session(options);
  const Plan& plan = session.plan;
  const auto range = shard_samples(plan);
  const auto size = [&](const std::vector<Case>& cases) {
    return std::ssize(cases) * std::ssize(plan.profiles) *
           static_cast<int64_t>(range.second - range.first);
  };
  return session.run(size, [&](Target& target, const std::vector<Case>& cases, Reports& reports) {
    run_sweeps(target, cases, plan, options.limit ? options.limit : options.settings.threshold,
               reports);
  });
}

}  // namespace test_ops
