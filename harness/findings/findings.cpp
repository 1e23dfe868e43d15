#include "harness/findings/findings.hpp"

#include <list>

#include "harness/findings/model_likeness.hpp"
#include "harness/findings/shared_kernel.hpp"
#include "harness/search/failure.hpp"

namespace test_ops {
namespace {

/// The smallest case has few outputs, which may fit a pattern or a contract by chance.
void drop_coincidences(FailedCase& total) {
  Record& example = total.example;
  example.erase("explained_by");
  const auto is_shared = [&](const Json& hint) { return total.hints.contains(hint); };
  if (std::ranges::all_of(example.value("hints", Json::array()), is_shared)) return;
  std::string reason = example.value("reason", "");
  const std::string pattern = example.value("pattern", "");
  if (const size_t start = reason.find(pattern); start != std::string::npos)
    example["reason"] = reason.erase(start, pattern.size());
  example.erase("hints");
  example.erase("pattern");
}

std::string message_of(const Record& result) {
  std::string kind = result.value("kind", "");
  if (kind == "baseline" || kind == "not-judged") return kind;
  // An error's own text names the location, and a sanitizer's the address.
  std::string message = death_message({.status = status_named(result.value("status", "")),
                                       .kind = kind,
                                       .reason = result.value("reason", ""),
                                       .extra = result});
  std::erase_if(message, [](unsigned char letter) { return std::isdigit(letter) != 0; });
  return message;
}

/// Lower is better. A new failure comes before a listed one. An example must replay, which one that
/// needs earlier samples does only once it has been rechecked. In a watched program the first wrong
/// node matters, and elsewhere the smallest.
std::tuple<bool, bool, int64_t, bool, int64_t> rank_as_example(const FailedCase& failed) {
  const Record& result = failed.example;
  int64_t bytes = 0;
  if (const auto subject =
          result.contains("node") ? std::nullopt : case_if_readable(result["case"]))
    bytes = graph_of(*subject).bytes();
  return {!result.value("listed", "").empty(),
          !result.value("recheck", Json::object()).contains("replay"), bytes,
          result.value("data", "") != "exact", failed.order};
}

/// Lower comes first: new faults, wrong numbers before refusals, and what a model may meet. In a
/// watched program, what came first caused the rest.
std::tuple<bool, bool, bool> urgency_of(const Json& finding) {
  if (finding.at("example").contains("node")) return {};
  const auto is_refusal = [](const auto& kind) {
    return kind.key() == "crash" || kind.key() == "error";
  };
  const auto kinds = finding.at("kinds").items();
  return {finding.value("new_samples", 1) == 0, std::all_of(kinds.begin(), kinds.end(), is_refusal),
          finding.at("model_like_cases") == 0};
}

/// What tells the failing samples of the failing cases from their passing ones.
std::string sample_condition(const Finding& finding, const SeenCases& seen) {
  std::list<Features> draws;
  Examples failing;
  Examples passing;
  for (const std::string& text : finding.cases) {
    for (const auto& [draw, failed] : seen.at(text).draws) {
      draws.push_back({{"the data", {Feature::Kind::word, draw.first}},
                       {"threads", count_feature(draw.second)}});
      (failed ? failing : passing).push_back(&draws.back());
    }
  }
  return separate(failing, passing).text();
}

}  // namespace

void Findings::add(const Record& record) {
  if (record["type"] != "result") return;
  const Status status = status_named(record["status"].get_ref<const std::string&>());
  if (status != Status::pass && !is_failure(status)) return;
  SeenCase& seen = backends_[record["backend"]][record["case"]];
  seen.draws[{record["data"], record.value("threads", 0)}] |= is_failure(status);
  for (const Json& kernel : record.value("kernels", Json::array()))
    seen.kernels.insert(kernel.get<std::string>());
  if (!is_failure(status)) return;
  const auto [entry, added] = seen.failures.try_emplace(message_of(record));
  FailedCase& failed = entry->second;
  // Exact data gives the clearest picture of where the errors lie.
  const bool is_clearer = record["data"] == "exact" && failed.example.is_object() &&
                          failed.example["data"] != "exact" &&
                          record.contains("recheck") == failed.example.contains("recheck");
  const auto is_listed = [](const Record& one) { return !one.value("listed", "").empty(); };
  if (added ||
      std::pair(!is_listed(record), is_clearer) > std::pair(!is_listed(failed.example), false))
    failed.example = record;
  if (record.contains("listed")) ++failed.listed[record["listed"]];
  if (added) failed.order = failures_;
  ++failures_;
  ++failed.samples;
  ++failed.kinds[record.value("kind", "")];
  for (const Json& hint : record.value("hints", Json::array())) ++failed.hints[hint];
  if (record.contains("explained_by")) ++failed.explanations[record["explained_by"]];
}

std::vector<Finding> Findings::all() const {
  std::multimap<int64_t, Finding> ordered;
  for (const auto& [backend, seen] : backends_) {
    for (Finding& finding : group_failures(backend, seen)) {
      int64_t first = INT64_MAX;
      for (const FailedCase* failed : finding.failures(seen))
        first = std::min(first, failed->order);
      ordered.emplace(first, std::move(finding));
    }
  }
  std::vector<Finding> findings;
  for (auto& entry : ordered) findings.push_back(std::move(entry.second));
  return findings;
}

Json Findings::entry(const Finding& finding) const {
  const SeenCases& seen = backends_.at(finding.backend);
  FailedCase total;
  int64_t explained = 0;
  std::optional<decltype(rank_as_example(total))> best;
  for (const FailedCase* one : finding.failures(seen)) {
    const FailedCase& failed = *one;
    total.samples += failed.samples;
    for (const auto& [kind, count] : failed.kinds) total.kinds[kind] += count;
    for (const auto& [name, count] : failed.listed) total.listed[name] += count;
    for (const auto& [hint, count] : failed.hints) total.hints[hint] += count;
    for (const auto& [contract, count] : failed.explanations) {
      total.explanations[contract] += count;
      explained += count;
    }
    if (const auto rank = rank_as_example(failed); !best || rank < *best) {
      best = rank;
      total.example = failed.example;
    }
  }
  std::erase_if(total.hints, [&](const auto& hint) { return 2 * hint.second <= total.samples; });
  drop_coincidences(total);
  // Shards must give the same findings as one run.
  total.example.erase("seconds");
  Json entry = {{"backend", finding.backend},
                {"ops", finding.ops},
                {"cases", finding.cases.size()},
                {"samples", total.samples},
                {"kinds", total.kinds},
                {"condition", finding.condition.text()},
                {"passing_cases", finding.condition.exceptions},
                {"sample_condition", sample_condition(finding, seen)},
                {"hints", total.hints}};
  if (!total.listed.empty()) {
    entry["new_samples"] = total.listed[""];
    total.listed.erase("");
    entry["listed"] = total.listed;
  }
  entry["model_like_cases"] = std::ranges::count_if(finding.cases, [&](const std::string& text) {
    const std::optional<Case> subject = case_if_readable(text);
    return total.example.contains("node") || (subject && is_like_a_model(*subject));
  });
  if (const std::optional<SharedKernel> kernel = shared_kernel(finding, seen))
    entry.update({{"kernel", kernel->pattern}, {"kernel_passing_cases", kernel->passing_cases}});
  for (const std::string& text : finding.holders) {
    Json& count = entry["also_fails"][text.substr(0, text.find('('))];
    count = count.is_null() ? 1 : count.get<int64_t>() + 1;
  }
  // A looser contract covers a few samples of almost any fault.
  if (10 * explained >= 9 * total.samples) {
    entry["explained_by"] = std::ranges::max_element(total.explanations, {}, [](const auto& one) {
                              return one.second;
                            })->first;
  }
  entry["example"] = total.example;
  return entry;
}

Json Findings::entries() const {
  Json::array_t entries;
  for (const Finding& finding : failures_ > 0 ? all() : std::vector<Finding>{})
    entries.push_back(entry(finding));
  std::ranges::stable_sort(entries, {}, urgency_of);
  return entries;
}

}  // namespace test_ops
