#include "harness/baseline.hpp"

#include <set>

#include "harness/record_file.hpp"
#include "ops/case_text.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

void mark_lost(Record& result, const std::string& why) {
  result["status"] = status_name(Status::fail);
  result["kind"] = "baseline";
  result["reason"] = "passed in the baseline, and is no longer judged: " + why;
}

}  // namespace

Baseline::Baseline(const std::string& path, const std::vector<Target>& targets) {
  for (const Record& record : read_record_file(path)) {
    if (record["type"] != "result" || record["status"] != "pass") continue;
    if (std::ranges::count(targets, record["backend"].get<std::string>(), &Target::label) > 0) {
      passed_.emplace(std::pair<std::string, std::string>(record["backend"], record["case"]),
                      record);
    }
  }
  require(!passed_.empty(), "--baseline: nothing in '{}' passed on the backends of this run", path);
}

void Baseline::apply(Record& result) const {
  const bool judged = result["status"] != "unsupported" && result["status"] != "skipped";
  if (!judged && passed_.contains({result["backend"], result["case"]}))
    mark_lost(result, result["reason"]);
}

std::vector<Record> Baseline::missing(const Target& target,
                                      const std::vector<Case>& planned) const {
  if (passed_.empty()) return {};
  std::set<std::string> texts;
  for (const Case& subject : planned) texts.insert(case_text(subject));
  std::vector<Record> lost;
  for (const auto& [key, record] : passed_) {
    if (key.first != target.label() || texts.contains(key.second)) continue;
    mark_lost(lost.emplace_back(record), "this run does not select it");
    lost.back()["position"] = planned.size();
  }
  return lost;
}

}  // namespace test_ops
