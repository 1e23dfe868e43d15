#include "harness/report/watch_verdict.hpp"

#include <fmt/format.h>

#include <map>

#include "harness/report/text.hpp"
#include "ops/plural.hpp"

namespace test_ops {
namespace {

using Lines = std::vector<std::string>;

/// What a check is about; for a node that met a reference, a kernel.
std::string subject_of(const Json& entry) {
  const std::map<std::string, std::string> subjects = {{"copy", "copy"},
                                                       {"order", "ordering"},
                                                       {"overwrite", "overwritten result"},
                                                       {"whole_graph", "run of a whole graph"},
                                                       {"device_sum", "sum between devices"},
                                                       {"seen", "graph"}};
  const auto subject = subjects.find(entry.value("check", ""));
  return subject != subjects.end() ? subject->second : "kernel";
}

std::string wrong_line(const Record& watch, const Record& summary) {
  if (watch.contains("first_wrong")) {
    const Json& first = watch["first_wrong"];
    return fmt::format("Wrong: first the {} at {}, on {}.", subject_of(first), node_text(first),
                       first.value("backend", ""));
  }
  if (summary.at("failed") > 0) return "Wrong: see the findings.";
  return summary.at("known") > 0 ? "Wrong: only what --known lists."
                                 : "Wrong: no kernel, copy or ordering that was judged.";
}

std::string range_line(const Record& watch) {
  if (!watch.contains("first_non_finite")) {
    if (watch.contains("unplaced_nan"))
      return "Range: a graph that ran whole gave a NaN. `watch --all` finds its node.";
    const Json& largest = watch.at("largest");
    if (largest.empty()) return "Range: no NaN or infinity was found.";
    return fmt::format("Range: no NaN or infinity was found. The largest value is {:.5g}, in '{}'.",
                       largest[0].at("size").get<double>(), largest[0].value("node", ""));
  }
  const Json& first = watch["first_non_finite"];
  const char* cause = "The reference is finite there.";
  if (first.value("reference", "") == "nan") {
    cause = "The reference is a NaN too: the op is undefined for its operands there.";
  } else if (first.at("reference_has_it")) {
    cause = "The reference has it too: the model leaves the range of its type there.";
  }
  return fmt::format("Range: the first {} is at {}. {}",
                     first.at("value") == "inf" ? "infinity" : "NaN", node_text(first), cause);
}

void add_precision(const Record& watch, Lines& lines) {
  if (const Json& worst = watch.at("least_precise"); !worst.empty()) {
    lines.push_back(fmt::format("Precision: most is lost in '{}' ({}), with an NMSE of {:.1e}.",
                                worst[0].value("node", ""), worst[0].value("op", ""),
                                worst[0].at("nmse").get<double>()));
  }
  constexpr size_t most_named = 10;
  const Json inconclusive = watch.value("inconclusive", Json::array());
  for (size_t i = 0; i < std::min(inconclusive.size(), most_named); ++i) {
    lines.push_back(fmt::format("inconclusive: {}, since {}", node_text(inconclusive[i]),
                                inconclusive[i].value("reason", "")));
  }
  if (inconclusive.size() > most_named) {
    lines.push_back(fmt::format("inconclusive: {} more, which --report FILE.jsonl lists",
                                inconclusive.size() - most_named));
  }
}

void add_left_out(const Record& watch, const Record& summary, Lines& lines) {
  if (summary.contains("unjudged_nodes")) lines.push_back(unjudged_text(summary));
  for (const Json& entry : watch.at("not_judged")) {
    lines.push_back(fmt::format("not judged: {} x {}, since {}", entry.at("nodes").dump(),
                                entry.value("op", ""), entry.value("reason", "")));
  }
  for (const Json& entry : watch.value("not_checked", Json::array())) {
    lines.push_back(fmt::format("not judged: {} x {}, since {}", entry.at("times").dump(),
                                subject_of(entry), entry.value("reason", "")));
  }
}

/// What a pass of this run does not show.
Lines doubts_of(const Record& watch, const Record& summary) {
  Lines doubts;
  if (left_something_out(watch) || summary.contains("unjudged_nodes") ||
      summary.contains("stopped"))
    doubts.emplace_back("not everything was judged");
  if (!watch.value("inconclusive", Json::array()).empty())
    doubts.emplace_back("some nodes were inconclusive");
  if (summary.contains("agreed"))
    doubts.emplace_back("some nodes were only compared with ggml's CPU backend");
  if (summary.contains("lenient")) doubts.emplace_back("a device had only lenient limits");
  if (watch.value("checks", Json::object()).contains("device_sum"))
    doubts.emplace_back("how ggml divides a graph among devices was not judged");
  return doubts;
}

}  // namespace

bool left_something_out(const Record& watch) {
  return watch.value("unjudged", 0) > 0 || !watch.value("not_checked", Json::array()).empty();
}

std::vector<std::string> watch_verdict(const Record& watch, const Record& summary) {
  Lines lines = {wrong_line(watch, summary), range_line(watch)};
  add_precision(watch, lines);
  add_left_out(watch, summary, lines);
  if (summary.at("failed") > 0 || summary.at("known") > 0 || watch.contains("first_non_finite"))
    return lines;
  const Lines doubts = doubts_of(watch, summary);
  lines.push_back(doubts.empty() ? "The computation is right: every node was judged, in each shape "
                                   "of graph that ran."
                                 : fmt::format("That does not clear the backend: {}.",
                                               fmt::join(doubts, "; ")));
  return lines;
}

}  // namespace test_ops
