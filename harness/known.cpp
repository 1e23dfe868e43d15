#include "harness/known.hpp"

#include "ops/case_text.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"
#include "tolerances/rule_file.hpp"
#include "tolerances/toml_table.hpp"

namespace test_ops {
namespace {

/// A whole case string stands for that case, however it is spelt.
std::string case_pattern(const std::string& text) {
  return text.find_first_of("*?!") == std::string::npos ? case_text(parse_case(text)) : text;
}

}  // namespace

KnownFailures::KnownFailures(std::string_view text, const std::string& file_name) {
  const TomlTable file = TomlTable::parse(text, file_name);
  file.allow_keys({"version", "known"});
  for (const TomlTable& table : file.tables("known")) {
    table.allow_keys({"backend", "case", "where", "data", "kind", "message", "reason"});
    const std::string reason = table.text("reason").value_or("");
    Entry entry{fmt::format("{}: {}", table.place(), reason),
                table.texts("backend"),
                table.texts("case"),
                read_conditions(table.table("where"), {}),
                table.texts("data"),
                table.texts("kind"),
                table.texts("message")};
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

void KnownFailures::apply(const Target& target, const Case& subject, Profile profile,
                          Outcome& outcome) const {
  if (entries_.empty() || (outcome.status != Status::pass && !is_failure(outcome.status))) return;
  const std::string text = case_text(subject);
  for (const Entry& entry : entries_) {
    const bool covers =
        (matches_any(entry.backends, target.spec.name()) ||
         matches_any(entry.backends, target.label()) ||
         matches_any(entry.backends, target.runner->profile().info.traits.family)) &&
        (entry.profiles.empty() || matches_any(entry.profiles, profile_name(profile))) &&
        (matches_any(entry.cases, text) ||
         matches_any(entry.cases,
                     fmt::format("{}({})", op_name(subject), peer_parameters(subject)))) &&
        satisfies(subject, entry.conditions);
    if (!covers) continue;
    if (outcome.status == Status::pass) {
      outcome.extra["expected_to_fail"].push_back(entry.title);
      continue;
    }
    const std::string output =
        outcome.extra.is_object() ? outcome.extra.value("backend_output", "") : "";
    if (matches_any(entry.kinds, outcome.kind) &&
        (entry.messages.empty() || matches_any(entry.messages, outcome.reason + "\n" + output))) {
      outcome.status = Status::known;
      outcome.extra["known"] = entry.title;
      return;
    }
  }
}

}  // namespace test_ops
