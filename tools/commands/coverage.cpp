#include "ops/cases/coverage.hpp"

#include <fmt/format.h>

#include "harness/plan/selection/launch_survey.hpp"
#include "tools/commands/commands.hpp"
#include "tools/session.hpp"

namespace test_ops {
namespace {

/// In the words of test-backend-ops, which scripts may look for.
std::string library_coverage(std::vector<std::string> ops) {
  std::ranges::sort(ops);
  const std::span lacking(std::stable_partition(ops.begin(), ops.end(), is_covered), ops.end());
  const size_t tested = ops.size() - lacking.size();
  std::string text = fmt::format("Operations covered by tests ({}):\n", tested);
  for (const std::string& op : std::span(ops).first(tested)) text += fmt::format("  ✓ {}\n", op);
  text += fmt::format("\nOperations without tests ({}):\n", lacking.size());
  for (const std::string& op : lacking) text += fmt::format("  ✗ {}\n", op);
  return text + fmt::format(
                    "\nCoverage Summary:\n  Total operations: {}\n  Tested operations: {}\n"
                    "  Untested operations: {}\n  Coverage: {:.1f}%\n",
                    ops.size(), tested, lacking.size(),
                    100 * static_cast<double>(tested) / static_cast<double>(ops.size()));
}

/// Of the backends that -b names, CUDA's are known to have kernels, and a user's code may.
bool asks_for_kernels(const Options& options) {
  return std::ranges::any_of(options.backends, [&](const std::string& name) {
    const auto spec = BackendSpec::parse(name, !options.settings.backend.ggml_dir.empty());
    return spec.kind == "cuda" || spec.kind == "plugin" || spec.device.starts_with("CUDA");
  });
}

void print_kernel_coverage(const Options& options) {
  const Session session(options);
  for (const Target& target : session.targets) {
    if (!target.runner) throw Unavailable(target.problem);
    const LaunchSurvey survey(target, session.cases_of(target));
    print_output("\n" + kernel_coverage(target.runner->profile().info, survey.launched()));
  }
}

void print_op_coverage(const Options& options) {
  if (options.settings.backend.ggml_dir.empty()) return print_output(coverage_table());
  const Target target = Target::start({"ggml", "CPU", {}}, options.settings);
  if (!target.runner) throw Unavailable(target.problem);
  print_output(library_coverage(target.runner->profile().info.library_ops));
}

}  // namespace

int coverage_command(const Options& options) {
  print_op_coverage(options);
  if (asks_for_kernels(options)) print_kernel_coverage(options);
  return exit_passed;
}

}  // namespace test_ops
