#include "harness/expectations/earlier_samples.hpp"

#include <iomanip>
#include <set>
#include <sstream>

#include "ops/cases/field.hpp"

namespace test_ops {
namespace {

std::vector<SampleRange> samples_of_replay(const std::string& line) {
  std::vector<std::string> cases;
  SampleRange range;
  uint64_t samples = 1;
  std::istringstream words(line);
  for (std::string option, word; words >> std::quoted(word, '\''); option = word) {
    if (option == "--case") cases.push_back(word);
    if (option == "--sample") range.first = parse_integer(word);
    if (option == "--samples") samples = parse_integer(word);
    if (option != "--data") continue;
    for (const std::string_view name : split_list(word))
      range.profiles.push_back(profile_named(name));
  }
  range.end = range.first + samples;
  std::vector<SampleRange> ranges(cases.size(), range);
  for (size_t i = 0; i < cases.size(); ++i) ranges[i].subject = cases[i];
  return ranges;
}

}  // namespace

std::vector<SampleRange> samples_named_by(const Record& failure) {
  const Json recheck = failure.value("recheck", Json::object());
  if (recheck.contains("replay")) return samples_of_replay(recheck["replay"]);
  if (!failure.contains("next_case")) return {};
  const uint64_t sample = failure["sample"];
  const std::vector profiles = {profile_named(failure["data"].get<std::string>())};
  return {{failure["case"], profiles, sample, sample + 1},
          {failure["next_case"], profiles, sample, sample + 1}};
}

void SampleHistory::add(const Record& record) {
  if (record["type"] == "run") options_ = record.value("options", Json::object());
  const bool swept = record["type"] == "sweep";
  if (!swept && record["type"] != "result") return;
  std::vector<SampleRange>& ranges = by_backend_[record["backend"]];
  if (swept || ranges.empty() || ranges.back().subject != record["case"]) {
    const uint64_t first = options_.value("sample", uint64_t{0});
    ranges.push_back(
        {record["case"], {}, first, first + options_.value("samples", uint64_t{1}), swept});
  }
  SampleRange& range = ranges.back();
  const Profile profile = profile_named(record["data"].get<std::string>());
  if (std::ranges::count(range.profiles, profile) == 0) range.profiles.push_back(profile);
  // Shrinking tries a few samples more than the options say.
  constexpr uint64_t most_extra_samples = 64;
  if (const uint64_t sample = record.value("sample", range.first);
      sample < range.end + most_extra_samples)
    range.end = std::max(range.end, sample + 1);
}

std::vector<SampleRange> SampleHistory::up_to(const std::vector<const Record*>& failures) const {
  const auto found = by_backend_.find((*failures[0])["backend"]);
  if (found == by_backend_.end()) return {};
  std::set<std::string> last_cases;
  for (const Record* failure : failures)
    last_cases.insert({failure->value("case", ""), failure->value("next_case", "")});
  std::vector<SampleRange> ranges = found->second;
  while (!ranges.empty() && !last_cases.contains(ranges.back().subject)) ranges.pop_back();
  return ranges;
}

}  // namespace test_ops
