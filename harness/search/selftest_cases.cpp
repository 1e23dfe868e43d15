#include "harness/search/selftest_cases.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "backends/kernel_call.hpp"
#include "harness/files.hpp"
#include "harness/plan/selection/selection.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/cases/logs/case_log.hpp"
#include "ops/cases/suite.hpp"
#include "ops/composite/graph_case.hpp"
#include "ops/plural.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// Sorts the lines of case files into those that the planted faults can run, and the rest.
class ClassicCaseReader {
 public:
  void read(const std::string& path) {
    for (const LoggedCase& logged : find_cases(read_text_file(path))) {
      if (std::ranges::count(op_names(), logged.op) == 0) {
        ++other_ops_;
        continue;
      }
      try {
        add(parse_case(logged.text));
      } catch (const std::invalid_argument& error) {
        unreadable_[error.what()].push_back(fmt::format("{}:{}", path, logged.line));
      }
    }
  }

  const std::vector<Case>& cases() const { return cases_; }

  std::vector<std::string> left_out() const {
    std::vector<std::string> notes = {fmt::format(
        "left out: {} of ops that test-ops lacks, and {} of types or variants that cpu lacks",
        other_ops_, other_variants_)};
    for (const auto& [cause, locations] : unreadable_)
      notes.push_back(fmt::format("left out: {} that cannot be read, from {} on: {}",
                                  locations.size(), locations[0], cause));
    return notes;
  }

 private:
  void add(const Case& subject) {
    if (!cannot_judge(subject, codecs_).empty() ||
        (has_kernel(subject) && !missing_kernel(subject).empty())) {
      ++other_variants_;
    } else if (seen_.insert(case_text(subject)).second) {
      cases_.push_back(subject);
    }
  }

  Codecs codecs_;
  std::vector<Case> cases_;
  std::set<std::string> seen_;
  int64_t other_ops_ = 0;
  int64_t other_variants_ = 0;
  /// Locations, by cause.
  std::map<std::string, std::vector<std::string>> unreadable_;
};

}  // namespace

std::vector<Case> host_suite(SuiteSize size) {
  SelectionOptions selected;
  selected.suite = size;
  const Selection selection(selected, nullptr);
  BackendProfile host{{.traits = {}, .description = {}, .details = {}, .arranges_memory = true},
                      Codecs().types()};
  std::vector<Case> cases = selection.cases_for(host);
  std::ranges::move(gradient_cases(cases), std::back_inserter(cases));
  if (size != SuiteSize::standard) return cases;
  // Those that a device gets under the scheduler.
  host.info.ops = {std::string(GraphCase::name)};
  host.info.scheduling = Scheduling::layers;
  std::ranges::move(selection.suite_for(host, SuiteSize::quick), std::back_inserter(cases));
  return cases;
}

ClassicCases classic_cases(const std::vector<std::string>& paths) {
  if (paths.empty()) {
    return {"imitation",
            host_suite(SuiteSize::classic),
            {"the classic method runs on an imitation of test-backend-ops' cases; --cases FILE "
             "gives it the real ones"}};
  }
  ClassicCaseReader reader;
  for (const std::string& path : paths) reader.read(path);
  std::vector<std::string> notes = reader.left_out();
  const std::string files = fmt::format("{}", fmt::join(paths, ", "));
  require(!reader.cases().empty(), "{} holds no case that the planted faults can run; {}", files,
          notes.back());
  notes.insert(notes.begin(), fmt::format("the classic method runs on {} from {}",
                                          counted(reader.cases().size(), "distinct case"), files));
  std::vector<Case> cases = reader.cases();
  std::ranges::move(gradient_cases(cases), std::back_inserter(cases));
  return {"file", cases, notes};
}

}  // namespace test_ops
