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
  // A tensor may be set outside any graph.
  return location.value("graph", 0) == 0 ? text : text + ", graph " + location["graph"].dump();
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
  std::string text =
      fmt::format("\nJudged {} of {} in {}", watch.at("judged").dump(),
                  counted(watch.at("nodes"), "node"), counted(watch["graphs"], "graph"));
  if (watch.contains("distinct") && !watch.value("all", false)) {
    text += fmt::format(": the {} distinct ones in their first run, and then a sample",
                        watch["distinct"].dump());
  }
  text += ".\n";
  return text + extremes_text("Largest values (f16 ends at 65504)", watch.at("largest"), "size") +
         extremes_text("Most precision lost (NMSE)", watch.at("least_precise"), "nmse") +
         captures_text(watch.at("captures"));
}

}  // namespace test_ops
