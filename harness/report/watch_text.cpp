#include <fmt/format.h>

#include <cmath>

#include "harness/report/text.hpp"
#include "ops/plural.hpp"

namespace test_ops {
namespace {

std::string extremes_text(const char* title, const Json& entries, const char* key) {
  std::string text = entries.empty() ? "" : fmt::format("{}:\n", title);
  for (const Json& entry : entries) {
    text += fmt::format("      {:>9.3g}  {}  {}{}\n", entry.at(key).get<double>(),
                        entry.value("node", ""), entry.value("op", ""),
                        entry.contains("layer") ? ", layer " + entry["layer"].dump() : "");
  }
  return text;
}

std::string captures_text(const Json& captures) {
  std::string text;
  for (const Json& capture : captures) {
    text += fmt::format(
        "saved {}{}\n", capture.value("file", ""),
        capture.value("fails_alone", true) ? "" : ", which passes when it is run alone");
  }
  return text + (captures.empty() ? "" : "A capture holds data from the prompt and the model.\n");
}

std::string non_finite_text(const Json& first) {
  const char* cause = "The reference is finite there.";
  if (first.value("reference", "") == "nan") {
    cause = "The reference is a NaN too: the op is undefined for its operands there.";
  } else if (first.at("reference_has_it")) {
    cause = "The reference has it too: the model leaves the range of its type there.";
  }
  return fmt::format("The first {} is at {}. {}\n", first.at("value") == "inf" ? "infinity" : "NaN",
                     node_text(first), cause);
}

}  // namespace

std::string node_text(const Json& location) {
  std::string text =
      fmt::format("node '{}' ({})", location.value("node", ""),
                  fmt::join(location.value("node_ops", std::vector<std::string>{}), "+"));
  if (location.contains("layer")) text += ", layer " + location["layer"].dump();
  if (location.contains("last_token")) {
    text +=
        fmt::format(", tokens {} to {}", location.value("token", 0), location["last_token"].dump());
  } else if (location.contains("token")) {
    text += ", token " + location["token"].dump();
  }
  return text + fmt::format(", graph {}", location.value("graph", 0));
}

std::string unjudged_text(const Record& summary) {
  const int64_t unjudged = summary.at("unjudged_nodes");
  const int64_t nodes = summary.at("nodes");
  return fmt::format(
      "not judged: {} of {} ({:.4g}%)", unjudged, counted(nodes, "node"),
      std::floor(1e4 * static_cast<double>(unjudged) / static_cast<double>(nodes)) / 100);
}

std::string watch_text(const Record& watch) {
  if (watch.at("graphs") == 0) return {};
  std::string text = fmt::format(
      "\nJudged {} of {} in {}{}\n", watch.at("judged").dump(), counted(watch.at("nodes"), "node"),
      counted(watch["graphs"], "graph"),
      watch.value("all", false)
          ? "."
          : ": each kind of node, the largest values, and a sample. --all judges every one.");
  for (const Json& entry : watch.at("not_judged"))
    text += fmt::format("not judged: {} x {}, since {}\n", entry.at("nodes").dump(),
                        entry.value("op", ""), entry.value("reason", ""));
  if (watch.contains("first_non_finite")) text += non_finite_text(watch["first_non_finite"]);
  return text + extremes_text("Largest values (f16 ends at 65504)", watch.at("largest"), "size") +
         extremes_text("Most precision lost (NMSE)", watch.at("least_precise"), "nmse") +
         captures_text(watch.at("captures"));
}

}  // namespace test_ops
