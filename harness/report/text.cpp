#include "harness/report/text.hpp"

#include <fmt/format.h>

#include <sstream>

#include "harness/report/tally.hpp"
#include "ops/plural.hpp"

namespace test_ops {
namespace {

std::string text_of(const Json& record, const char* key) {
  return record.value(key, "");
}

std::string device_text(const Json& device) {
  if (device.contains("problem"))
    return fmt::format("{}  unavailable: {}\n", text_of(device, "backend"),
                       text_of(device, "problem"));
  std::string text =
      fmt::format("{}  {}\n", text_of(device, "backend"), text_of(device, "description"));
  const Json details = device.value("details", Json::object());
  for (const auto& [key, value] : details.items())
    text += fmt::format("      {}: {}\n", key, value.get<std::string>());
  if (device.contains("threads"))
    text += fmt::format("      threads: {}\n",
                        fmt::join(device["threads"].get<std::vector<int>>(), ", "));
  return text;
}

std::string change_text(const Record& change) {
  std::string text = fmt::format("{:<16}  {}  {}\n", text_of(change, "change"), title_text(change),
                                 text_of(change, "reason"));
  if (change.at("change") == "newly fails" && !text_of(change, "replay").empty())
    text += "      replay: " + text_of(change, "replay") + "\n";
  return text;
}

}  // namespace

std::string op_text(const Record& record) {
  const std::string subject = text_of(record, "case");
  return subject.substr(0, subject.find('('));
}

std::string run_text(const Record& run) {
  std::string text =
      fmt::format("test-ops {}  seed {}", text_of(run, "version"), text_of(run, "seed"));
  if (run.contains("shard")) text += "  shard " + text_of(run, "shard");
  text += "\n";
  for (const Json& device : run.value("devices", Json::array())) text += device_text(device);
  for (const Json& note : run.value("notes", Json::array()))
    text += fmt::format("note: {}\n", note.get<std::string>());
  return text;
}

std::string title_text(const Record& record) {
  std::string text = text_of(record, "backend") + "  " + text_of(record, "case");
  if (!text_of(record, "data").empty()) text += "  " + text_of(record, "data");
  if (record.value("sample", uint64_t{0}) > 0)
    text += fmt::format("  sample {}", record["sample"].get<uint64_t>());
  return text;
}

std::vector<std::string> failure_lines(const Record& result) {
  std::vector<std::string> lines;
  const auto add = [&](std::string_view lead, const std::string& text) {
    std::istringstream parts(text);
    for (std::string line; std::getline(parts, line);) lines.push_back(std::string(lead) + line);
  };
  if (result.contains("node")) add("at ", node_text(result));
  for (const Json& operand : result.value("operands", Json::array())) add("from ", operand);
  add("", text_of(result, "reason"));
  for (const Json& output : result.value("outputs", Json::array())) add("", output);
  add("| ", text_of(result, "backend_output"));
  if (result.contains("explained_by")) {
    add("", fmt::format(
                "lost precision: held to the contract '{}'; the error is within the looser '{}'",
                text_of(result, "contract"), text_of(result, "explained_by")));
  }
  if (result.contains("intermediates_kept"))
    add("", "in a second run, with every intermediate kept and judged");
  if (result.contains("compared_with"))
    add("compared with ggml's CPU backend, since ", text_of(result, "no_reference"));
  add("kernel: ", text_of(result, "path"));
  for (const Json& note : result.value("notes", Json::array())) add("note: ", note);
  add("shrunk from ", text_of(result, "shrunk_from"));
  if (result.contains("occurrences"))
    add("", fmt::format("failing cases with this likely cause: {}", result["occurrences"].dump()));
  add("tensors: ", text_of(result, "dump"));
  const Json recheck = result.value("recheck", Json::object());
  add("in a fresh worker: ", text_of(recheck, "stability"));
  add("replay: ", text_of(result, "replay"));
  if (text_of(recheck, "replay") != text_of(result, "replay"))
    add("replay with the earlier samples: ", text_of(recheck, "replay"));
  return lines;
}

std::vector<Record> failed_results(const Record& record) {
  if (record["type"] == "sweep") return record.at("failed");
  if (record["type"] == "result" && failure_count(record) > 0) return {record};
  return {};
}

std::string notice_text(const Record& record) {
  const Json& type = record["type"];
  if (type == "device") return device_text(record);
  if (type == "watch") return watch_text(record);
  if (type == "case") return text_of(record, "case") + "\n";
  if (type == "change") return change_text(record);
  if (type == "unreadable") {
    return fmt::format("unreadable  {}  {}\n      {}\n", unreadable_location(record),
                       text_of(record, "text"), text_of(record, "cause"));
  }
  if (type == "support") {
    return fmt::format("{:<11}  {}{}\n", record.at("supported") ? "supported" : "unsupported",
                       title_text(record),
                       record.at("supported") ? "" : "  " + text_of(record, "reason"));
  }
  if (type == "fault") {
    return fmt::format(
        "{:<7} classic: {:<7} {:<23} {:<17} {}\n", record.at("caught") ? "caught" : "MISSED",
        record.at("caught_by_classic") ? "caught" : "missed", text_of(record, "fault"),
        text_of(record, "kind"), text_of(record, "description"));
  }
  if (type == "rule") {
    return fmt::format("{}  {} {}  ->  {}\n", text_of(record, "backend"), text_of(record, "op"),
                       text_of(record, "where"),
                       fmt::join(record.at("contracts").get<std::vector<std::string>>(), " or "));
  }
  if (type == "racecheck" && record.contains("cases")) {
    return fmt::format("{}  racecheck ran on {} of {} in {:.1f} s\n", text_of(record, "backend"),
                       counted(record["cases"], "case"),
                       counted(record.at("templates"), "kernel template"),
                       record.value("seconds", 0.0));
  }
  if (type == "fuzz") {
    return fmt::format("{}  {}, {} of failure\n", text_of(record, "backend"),
                       counted(record.at("cases"), "random case"),
                       counted(record.at("causes"), "likely cause"));
  }
  return {};
}

std::vector<std::string> summary_warnings(const Record& summary) {
  std::vector<std::string> lines;
  for (const Json& backend : summary.value("lenient", Json::array())) {
    lines.push_back(fmt::format(
        "{} has no contract, so a lenient one was used; `test-ops calibrate` finds a tight one",
        backend.get<std::string>()));
  }
  for (const Json& backend : summary.value("support_guessed", Json::array())) {
    lines.push_back(fmt::format(
        "{} does not say what it supports. An op whose plainest case kills the server counts as "
        "unsupported, and a failure may be of a case that the backend would decline",
        backend.get<std::string>()));
  }
  const Json not_racechecked = summary.value("not_racechecked", Json::object());
  for (const auto& [backend, why] : not_racechecked.items()) {
    lines.push_back(fmt::format("racecheck did not run on {}, so a rare race may have passed: {}",
                                backend, why.get<std::string>()));
  }
  for (const Json& entry : summary.value("no_longer_fails", Json::array()))
    lines.push_back("no longer fails: " + entry.get<std::string>());
  if (summary.contains("no_longer_fails"))
    lines.emplace_back("before you delete an entry: cases or builds outside this run may need it");
  const Json too_wide = summary.value("too_wide", Json::object());
  for (const auto& [entry, passed] : too_wide.items())
    lines.push_back(fmt::format("also covers samples that pass ({}): {}", passed.dump(), entry));
  if (!too_wide.empty())
    lines.emplace_back("narrow such an entry, since it could hide a new fault");
  for (const std::string things : {"ops", "types", "parameters"}) {
    const auto names = summary.value(things + "_without_tests", std::vector<std::string>{});
    if (names.empty()) continue;
    lines.push_back(
        fmt::format("this ggml has {} that test-ops lacks: {}", things, fmt::join(names, ", ")));
  }
  const Json changed = summary.value("changed_constructors", Json::object());
  for (const auto& [op, how] : changed.items()) {
    lines.push_back(fmt::format("{} is not fully tested, since its constructor has changed: {}", op,
                                how.get<std::string>()));
  }
  if (summary.contains("unused_peer")) {
    lines.push_back(fmt::format("to run this build's own tests too, add --tests-from {}",
                                text_of(summary, "unused_peer")));
  }
  if (summary.contains("newer_than_rules")) {
    lines.push_back(fmt::format(
        "this ggml is newer than the rules, which end at {}; where it loses precision by design, "
        "`test-ops calibrate` writes new ones",
        text_of(summary, "newer_than_rules")));
  }
  const Json untested = summary.value("untested", Json::object());
  for (const auto& [backend, why] : untested.items())
    lines.push_back(fmt::format("{} tested nothing: {}", backend, why.get<std::string>()));
  const std::string novelty = novelty_text(summary.value("findings", Json::array()));
  if (!novelty.empty() && !summary.contains("verdict")) lines.push_back(novelty);
  if (summary.value("program_status", 0) != 0)
    lines.push_back("the program ended with status " + summary["program_status"].dump());
  if (summary["exit"] == exit_bad_input && summary.contains("unreadable")) {
    lines.emplace_back(
        "some cases could not be read; with --skip-unreadable they are only listed, if their file "
        "has others");
  }
  if (summary.contains("stopped")) lines.push_back("stopped early: " + text_of(summary, "stopped"));
  for (const Json& line : summary.value("verdict", Json::array())) lines.push_back(line);
  return lines;
}

std::string counts_text(const Record& summary) {
  std::string text =
      fmt::format("{} passed, {} failed", summary["passed"].dump(), summary["failed"].dump());
  if (summary["crashed"] > 0 || summary["timed_out"] > 0) {
    text += fmt::format(" ({} crashed, {} timed out)", summary["crashed"].dump(),
                        summary["timed_out"].dump());
  }
  if (summary.contains("agreed"))
    text += fmt::format(", {} agreed with ggml's CPU", summary["agreed"].dump());
  for (const char* key : {"known", "unsupported", "skipped", "inconclusive", "unreadable"}) {
    if (summary.value(key, int64_t{0}) > 0)
      text += fmt::format(", {} {}", summary[key].dump(), key);
  }
  return text + fmt::format(" in {:.1f} s; seed {}", summary["seconds"].get<double>(),
                            text_of(summary, "seed"));
}

}  // namespace test_ops
