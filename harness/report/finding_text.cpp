#include <fmt/format.h>

#include "harness/report/text.hpp"
#include "ops/plural.hpp"

namespace test_ops {
namespace {

std::string first_few(std::vector<std::string> names) {
  constexpr size_t most = 5;
  if (names.size() <= most) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(std::span(names).first(most - 1), ", "),
                     names.size() - most + 1);
}

std::string counts_by_name(const Json& counts) {
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts.items())
    parts.push_back(fmt::format("{} {}", count.dump(), name));
  return first_few(parts);
}

std::string label_of(const Json& finding) {
  if (!finding.contains("listed")) return {};
  std::vector<std::string> names;
  for (const auto& [name, count] : finding["listed"].items()) names.push_back(name);
  if (names.empty()) return " [new]";
  if (finding.at("new_samples") == 0) return fmt::format(" [listed: {}]", first_few(names));
  return fmt::format(" [{} new, the others listed: {}]", finding["new_samples"].dump(),
                     first_few(names));
}

}  // namespace

std::string novelty_text(const Json& findings) {
  int64_t labelled = 0;
  int64_t fresh = 0;
  for (const Json& finding : findings) {
    labelled += finding.contains("listed") ? 1 : 0;
    fresh += finding.value("new_samples", 0) > 0 ? 1 : 0;
  }
  if (labelled == fresh) return {};
  return fmt::format(
      "new findings on ggml: {}; listed among its known faults: {}. With `--known builtin`, "
      "or a list of your own from --write-known, only new faults are red",
      fresh, labelled - fresh);
}

std::string finding_title(const Json& finding) {
  return fmt::format("{} on {} fails {} of {}{}", first_few(finding.at("ops")),
                     finding.value("backend", ""), counted(finding.at("samples"), "sample"),
                     counted(finding.at("cases"), "case"), label_of(finding));
}

std::vector<std::string> finding_lines(const Json& finding) {
  std::vector<std::string> lines;
  const Json& passing = finding.at("passing_cases");
  if (const std::string condition = finding.value("condition", ""); !condition.empty()) {
    lines.push_back(fmt::format(
        "only when {}; {}", condition,
        passing == 0 ? "every such case fails" : counted(passing, "such case") + " passed"));
  } else if (passing > 0) {
    lines.push_back(fmt::format("no parameter was found that tells them from the {} that passed",
                                counted(passing, "case")));
  }
  if (finding.value("model_like_cases", 0) > 0 && !finding.at("example").contains("node"))
    lines.push_back(fmt::format("in {}, the shapes and types are like those of real models",
                                counted(finding["model_like_cases"], "case")));
  if (finding.contains("kernel")) {
    const int64_t passed = finding.at("kernel_passing_cases");
    lines.push_back(fmt::format("only in {}; {}", finding.value("kernel", ""),
                                passed == 0 ? "every case that launches it fails"
                                            : counted(passed, "case") + " passed with it"));
  }
  if (const std::string condition = finding.value("sample_condition", ""); !condition.empty())
    lines.push_back("only in samples where " + condition);
  for (const auto& [hint, count] : finding.at("hints").items()) {
    if (finding.at("samples") == 1) break;
    lines.push_back(
        fmt::format("in {} the wrong outputs are {}",
                    count == finding["samples"] ? "each sample" : counted(count, "sample"), hint));
  }
  if (finding.contains("explained_by"))
    lines.push_back(
        fmt::format("lost precision: the errors are small, and most often within the looser '{}'",
                    finding.value("explained_by", "")));
  if (finding.at("kinds").size() > 1) lines.push_back("kinds: " + counts_by_name(finding["kinds"]));
  if (finding.contains("also_fails"))
    lines.push_back("cases that hold it as a node fail too: " +
                    counts_by_name(finding["also_fails"]));
  return lines;
}

}  // namespace test_ops
