#include "harness/findings/shared_kernel.hpp"

#include "backends/launches/kernel_names.hpp"

namespace test_ops {
namespace {

/// Adds one to each pattern that fits a kernel of the case.
void count_patterns(const SeenCase& seen, std::map<std::string, int64_t>& counts) {
  std::set<std::string> patterns;
  for (const std::string& kernel : seen.kernels)
    std::ranges::copy(kernel_patterns(kernel), std::inserter(patterns, patterns.end()));
  for (const std::string& pattern : patterns) ++counts[pattern];
}

}  // namespace

std::optional<SharedKernel> shared_kernel(const Finding& finding, const SeenCases& seen) {
  std::map<std::string, int64_t> failing;
  int64_t named = 0;
  for (const std::string& text : finding.cases) {
    named += seen.at(text).kernels.empty() ? 0 : 1;
    count_patterns(seen.at(text), failing);
  }
  std::erase_if(failing, [&](const auto& pattern) { return pattern.second < named; });
  if (failing.empty()) return std::nullopt;
  std::map<std::string, int64_t> passing;
  for (const auto& [text, one] : seen) {
    if (one.failures.empty() && finding.ops.contains(text.substr(0, text.find('('))))
      count_patterns(one, passing);
  }
  // Of equals, the one that says most.
  const auto best = std::ranges::min_element(failing, {}, [&](const auto& one) {
    const std::string& pattern = one.first;
    return std::tuple(passing[pattern], pattern.ends_with("...>"), -std::ssize(pattern));
  });
  return SharedKernel{best->first, passing[best->first]};
}

}  // namespace test_ops
