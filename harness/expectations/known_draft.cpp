#include "harness/expectations/known_draft.hpp"

#include <fmt/format.h>

#include <regex>

#include "harness/findings/findings.hpp"
#include "harness/report/text.hpp"

namespace test_ops {
namespace {

/// JSON's strings are TOML's too.
std::string toml_text(const std::string& text) {
  return Json(text).dump();
}

std::string toml_list(const auto& texts, const char* separator) {
  std::vector<std::string> quoted;
  for (const std::string& text : texts) quoted.push_back(toml_text(text));
  return fmt::format("{}", fmt::join(quoted, separator));
}

/// What a death or an error said, without the folders and numbers that change from run to run.
std::string message_pattern(const Record& result) {
  const std::string kind = result.value("kind", "");
  if (kind != "crash" && kind != "error") return {};
  std::string text = result.value("backend_output", "");
  text = text.empty() || kind == "error" ? result.value("reason", "")
                                         : text.substr(text.rfind('\n') + 1);
  static const std::regex changing(R"(((\S*/)|0x[0-9a-f]+|[0-9]|[*?\n]|\\[xu][0-9a-f]+|[^ -~])+)");
  return std::regex_replace("*" + text.substr(0, 300) + "*", changing, "*");
}

/// A case that only the peer can read must be a pattern, since a whole case string is parsed.
std::string case_or_pattern(const std::string& text) {
  return case_if_readable(text) ? text : text.substr(0, text.size() - 1) + "?";
}

}  // namespace

void KnownDraft::copy_entries(const Target& target, const std::string& fault) {
  if (!copied_faults_.emplace(target.label(), fault).second) return;
  for (const std::string& entry : KnownFailures::of_ggml().entries_named(fault, target)) {
    if (std::ranges::count(copied_, entry) == 0) copied_.push_back(entry);
  }
}

void KnownDraft::add_intermittent(const Target& target, const Task& task) {
  for (const std::string& fault : KnownFailures::of_ggml().intermittent_faults(target, task))
    copy_entries(target, fault);
}

void KnownDraft::add(const Target& target, const Record& result) {
  if (const std::string fault = result.value("listed", ""); !fault.empty())
    return copy_entries(target, fault);
  const std::string stability = result.value("recheck", Json::object()).value("stability", "");
  const Symptom symptom{target.label(), op_text(result), result.at("kind"), message_pattern(result),
                        !stability.empty() && stability != "steady"};
  new_[symptom][result.at("case")].insert(result.at("data").get<std::string>());
}

std::pair<std::string, size_t> KnownDraft::appended_to(const std::string& old) const {
  std::vector<std::string> entries = copied_;
  std::erase_if(entries, [&](const std::string& entry) { return old.find(entry) != old.npos; });
  for (const auto& [symptom, cases] : new_) {
    std::map<std::set<std::string>, std::vector<std::string>> by_data;
    for (const auto& [text, data] : cases) by_data[data].push_back(case_or_pattern(text));
    for (const auto& [data, texts] : by_data) {
      entries.push_back(fmt::format(
          "[[known]]\nbackend = {}\ncase = [\n  {},\n]\ndata = [{}]\nkind = {}\n{}{}reason = {}\n",
          toml_text(symptom.backend), toml_list(texts, ",\n  "), toml_list(data, ", "),
          toml_text(symptom.kind),
          symptom.message.empty() ? "" : "message = " + toml_text(symptom.message) + "\n",
          symptom.sometimes ? "sometimes = true\n" : "",
          toml_text(symptom.op + " failed when this file was written; the cause is not known")));
    }
  }
  std::string text =
      old.empty() ? "# The failures that `test-ops --known` excuses.\nversion = 1\n" : old;
  if (!entries.empty() && !text.ends_with('\n')) text += '\n';
  for (const std::string& entry : entries) text += "\n" + entry;
  return {text, entries.size()};
}

}  // namespace test_ops
