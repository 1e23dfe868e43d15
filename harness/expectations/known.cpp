#include "harness/expectations/known.hpp"

#include "ops/cases/case_text.hpp"
#include "ops/composite/graph_case.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"
#include "tolerances/rules/rule_file.hpp"
#include "tolerances/rules/toml_table.hpp"

namespace test_ops {
namespace {

/// A whole case string stands for that case, however it is spelt.
std::string case_pattern(const std::string& text) {
  return text.find_first_of("*?!") == std::string::npos ? case_text(parse_case(text)) : text;
}

/// The reason, the backend's own words and the wrong outputs, on lines of their own.
std::string all_said(const Outcome& outcome) {
  if (!outcome.extra.is_object()) return outcome.reason + "\n";
  std::string text = outcome.reason + "\n" + outcome.extra.value("backend_output", "");
  for (const Json& line : outcome.extra.value("outputs", Json::array()))
    text += line.get<std::string>() + "\n";
  return text;
}

}  // namespace

KnownFailures::KnownFailures(std::string_view text, const std::string& file_name) {
  const TomlTable file = TomlTable::parse(text, file_name);
  file.allow_keys({"version", "known"});
  for (const TomlTable& table : file.tables("known")) {
    table.allow_keys({"backend", "library", "case", "where", "data", "kind", "message", "reason"});
    const std::string reason = table.text("reason").value_or("");
    Entry entry{fmt::format("{}: {}", table.place(), reason),
                table.texts("backend"),
                table.texts("case"),
                read_conditions(table.table("where"), default_cases()),
                table.texts("data"),
                table.texts("kind"),
                table.texts("message"),
                table.texts("library")};
    at_place(table.place(), [&] {
      require(!entry.backends.empty() && !entry.cases.empty() && !entry.kinds.empty() &&
                  !reason.empty(),
              "an entry needs a backend, a case, a kind and a reason");
      for (std::string& pattern : entry.cases) pattern = case_pattern(pattern);
      for (const std::string& profile : entry.profiles) profile_named(profile);
      for (const std::string& kind : entry.kinds) index_of_name("kind", kind, failure_kinds());
    });
    entries_.push_back(std::move(entry));
  }
}

void KnownFailures::apply(const Target& target, FinishedTask& finished) const {
  if (entries_.empty()) return;
  const Case& subject = finished.task.subject;
  const BackendInfo& info = target.runner->profile().info;
  const std::vector<std::string> backend = {target.spec.name(), target.label(), info.traits.family};
  const std::string library = info.details.contains("version") ? info.details.at("version") : "";
  // A graph also fails where one of its nodes is known to, but need not.
  std::vector<Case> parts = {subject};
  const auto* graph = subject.get<GraphCase>();
  if (graph != nullptr && std::ranges::any_of(finished.outcomes, is_failure, &Outcome::status))
    std::ranges::move(graph->node_cases(), std::back_inserter(parts));
  for (const Case& part : parts) {
    const std::vector<std::string> spellings = {
        case_text(part), fmt::format("{}({})", op_name(part), peer_parameters(part))};
    for (const Entry& entry : entries_) {
      const bool covers = matches_any_name(entry.backends, backend) &&
                          (entry.libraries.empty() || matches_any(entry.libraries, library)) &&
                          matches_any_name(entry.cases, spellings) &&
                          satisfies(part, entry.conditions);
      for (size_t i = 0; covers && i < finished.outcomes.size(); ++i) {
        if (&part == parts.data() || is_failure(finished.outcomes[i].status))
          entry.apply(finished.task.draws[i].profile, finished.outcomes[i]);
      }
    }
  }
}

void KnownFailures::Entry::apply(Profile profile, Outcome& outcome) const {
  if (!profiles.empty() && !matches_any(profiles, profile_name(profile))) return;
  if (outcome.status == Status::pass) outcome.extra["expected_to_fail"].push_back(title);
  if (is_failure(outcome.status) && matches_any(kinds, outcome.kind) &&
      (messages.empty() || matches_any(messages, all_said(outcome)))) {
    outcome.status = Status::known;
    outcome.extra["known"] = title;
  }
}

}  // namespace test_ops
