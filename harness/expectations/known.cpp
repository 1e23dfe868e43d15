#include "harness/expectations/known.hpp"

#include "harness/files.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/composite/graph_case.hpp"
#include "ops/near_miss.hpp"
#include "ops/require.hpp"
#include "tolerances/known-ggml.toml.hpp"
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

bool lies_within(const Json& names, const Graph& graph, const std::vector<size_t>& storages) {
  return std::ranges::all_of(names, [&](const Json& name) {
    return std::ranges::any_of(
        storages, [&](size_t storage) { return name == graph.storages[storage].name; });
  });
}

}  // namespace

struct KnownFailures::SpeltCase {
  /// Null for a node that has no case of its own.
  const Case* subject = nullptr;
  std::vector<std::string> spellings{};
  NodeOfGraph in_graph{};

  /// The case, and then each node of a graph.
  static std::vector<SpeltCase> parts_of(const Case& whole) {
    const auto spelt = [](const Case& one) {
      const Case own = without_peer_name(one);
      SpeltCase part{&one,
                     {case_text(own), fmt::format("{}({})", op_name(own), peer_parameters(own))}};
      if (one.peer_name) part.spellings.push_back(case_text(one));
      return part;
    };
    std::vector<SpeltCase> parts = {spelt(whole)};
    if (const auto* written = whole.get<GraphCase>()) {
      for (const std::optional<Case>& node : written->lowered().node_cases) {
        parts.push_back(node ? spelt(*node) : SpeltCase{});
        parts.back().in_graph = {&written->lowered().graph, parts.size() - 2};
      }
    }
    return parts;
  }
};

struct KnownFailures::Cover {
  /// Null if it covers all of the case.
  const Graph* graph = nullptr;
  /// The storages that the fault spoils first.
  std::vector<size_t> written{};
  /// A stray write may hit these too.
  std::vector<size_t> operands{};

  bool holds_what_is_wrong(const Outcome& failure) const {
    if (graph == nullptr || !failure.extra.contains("wrong_tensors")) return true;
    std::vector<size_t> spoiled = graph->following_from(written);
    if (failure.kind == "stray-write" || failure.kind == "input-changed")
      spoiled.insert(spoiled.end(), operands.begin(), operands.end());
    return lies_within(failure.extra["wrong_tensors"], *graph, spoiled);
  }
};

KnownFailures::Entry::Entry(const TomlTable& table)
    : title(fmt::format("{}: {}", table.location(), table.text("reason").value_or(""))),
      name(table.text("name").value_or("")),
      backends(table.texts("backend")),
      libraries(table.texts("library")),
      build(table),
      cases(table.texts("case")),
      conditions(table, default_cases()),
      profiles(table.texts("data")),
      kinds(table.texts("kind")),
      messages(table.texts("message")),
      tensors(table.texts("tensor")),
      sometimes(table.flag("sometimes").value_or(false)),
      fatal(table.flag("fatal").value_or(false)) {
  with_context(table.location(), [&] {
    require(!backends.empty() && !cases.empty() && !kinds.empty() &&
                !table.text("reason").value_or("").empty(),
            "an entry needs a backend, a case, a kind and a reason");
    for (std::string& pattern : cases) pattern = case_pattern(pattern);
    for (const std::string& profile : profiles)
      profile_named(profile.substr(profile.starts_with('!') ? 1 : 0));
    for (const std::string& kind : kinds) index_of_name("kind", kind, failure_kinds());
  });
}

bool KnownFailures::Entry::covers_backend(const Target& target) const {
  const BackendInfo& info = target.runner->profile().info;
  const auto library = info.details.find("version");
  const auto covers = [&](const BackendTraits& device) {
    return matches_any_name(backends, {target.spec.name(), target.label(), device.family}) &&
           build.hold(device);
  };
  return (covers(info.traits) || std::ranges::any_of(info.traits.partners, covers)) &&
         (libraries.empty() ||
          matches_any(libraries, library == info.details.end() ? "" : library->second));
}

bool KnownFailures::Entry::covers_case(const SpeltCase& one) const {
  return matches_any_name(cases, one.spellings) && conditions.hold(*one.subject, one.in_graph);
}

bool KnownFailures::Entry::covers_data(Draw draw) const {
  return profiles.empty() || matches_any(profiles, profile_name(draw.profile));
}

bool KnownFailures::Entry::explains(const Outcome& failure) const {
  return matches_any(kinds, failure.kind) &&
         (messages.empty() || failure.reason == lost_server_reason ||
          matches_any(messages, all_said(failure)));
}

KnownFailures::KnownFailures(std::string_view text, const std::string& file_name) {
  const TomlTable file = TomlTable::parse(text, file_name);
  file.allow_keys({"version", "known", "faults"});
  for (const TomlTable& table : file.tables("known")) {
    table.allow_keys({"name", "backend", "library", "versions", "feature", "case", "where", "when",
                      "data", "kind", "message", "tensor", "sometimes", "fatal", "reason"});
    entries_.emplace_back(table);
  }
}

std::optional<KnownFailures::Cover> KnownFailures::cover_of(const Entry& entry,
                                                            const std::vector<SpeltCase>& parts) {
  const bool names_it = entry.covers_case(parts[0]);
  const auto* written = parts[0].subject->get<GraphCase>();
  if (names_it && (written == nullptr || entry.tensors.empty())) return Cover{};
  if (written == nullptr) return std::nullopt;
  const LoweredScript& lowered = written->lowered();
  Cover cover{&lowered.graph};
  for (size_t i = 0; !names_it && i < lowered.graph.nodes.size(); ++i) {
    if (!entry.covers_case(parts[i + 1])) continue;
    const Node& node = lowered.graph.nodes[i];
    cover.written.push_back(node.output.storage);
    for (const auto& input : node.inputs) {
      if (input) cover.operands.push_back(input->storage);
    }
  }
  if (!names_it && cover.written.empty()) return std::nullopt;
  for (const auto& [name, view] : lowered.tensors) {
    if (matches_any(entry.tensors, name)) cover.written.push_back(view.storage);
  }
  return cover;
}

void KnownFailures::apply(const Target& target, FinishedTask& finished) const {
  if (entries_.empty()) return;
  const std::vector<SpeltCase> parts = SpeltCase::parts_of(finished.task.subject);
  std::set<std::string_view>& broken = broken_ops_[target.label()];
  const bool has_other_fault = std::ranges::any_of(parts, [&](const SpeltCase& part) {
    return part.subject != nullptr && broken.contains(op_name(*part.subject));
  });
  for (const Entry& entry : entries_) {
    const auto cover = entry.covers_backend(target) ? cover_of(entry, parts) : std::nullopt;
    for (size_t i = 0; cover && i < finished.outcomes.size(); ++i) {
      if (!entry.covers_data(finished.task.draws[i])) continue;
      Outcome& outcome = finished.outcomes[i];
      outcome.extra["expected_to_fail"].push_back(entry.title);
      if (entry.sometimes) outcome.extra["may_pass"].push_back(entry.title);
      if (entry.sometimes && has_other_fault) continue;
      if (is_failure(outcome.status) && entry.explains(outcome) &&
          cover->holds_what_is_wrong(outcome)) {
        outcome.status = Status::known;
        outcome.extra["known"] = entry.title;
      }
    }
  }
  if (std::ranges::any_of(finished.outcomes, is_failure, &Outcome::status))
    broken.insert(op_name(finished.task.subject));
}

std::string read_known_text(const std::string& path) {
  return path == builtin_known ? std::string(embedded::known_ggml_toml) : read_text_file(path);
}

const KnownFailures& KnownFailures::of_ggml() {
  static const KnownFailures list = [] {
    const std::string_view text = embedded::known_ggml_toml;
    KnownFailures read(text, "known-ggml.toml");
    size_t end = 0;
    for (Entry& entry : read.entries_) {
      const size_t start = text.find("\n[[known]]", end) + 1;
      end = text.find("\n\n", start);
      entry.text = text.substr(start, end + 1 - start);
    }
    return read;
  }();
  return list;
}

const KnownFailures::Entry* KnownFailures::first_excuse(const Target& target, const Case& subject,
                                                        Draw draw, const Outcome& failure,
                                                        bool only_if_sure) const {
  const std::vector<SpeltCase> parts = SpeltCase::parts_of(subject);
  for (const Entry& entry : entries_) {
    if ((only_if_sure && entry.sometimes) || !entry.covers_backend(target) ||
        !entry.covers_data(draw))
      continue;
    const auto cover = cover_of(entry, parts);
    if (cover && entry.explains(failure) && cover->holds_what_is_wrong(failure)) return &entry;
  }
  return nullptr;
}

bool KnownFailures::expects(const Target& target, const Case& subject, Draw draw,
                            const Outcome& failure) const {
  return first_excuse(target, subject, draw, failure, failure.status != Status::crash) != nullptr;
}

bool KnownFailures::may_be_fatal(const Target& target, const Case& subject) const {
  const std::string start = fmt::format("{}(", op_name(subject));
  std::vector<SpeltCase> parts;
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    // Spelling a case is slow, and this is asked of each.
    const auto may_name_it = [&](const std::string& pattern) {
      return start.starts_with(pattern.substr(0, pattern.find_first_of("(*?")));
    };
    if (!entry.fatal || std::ranges::none_of(entry.cases, may_name_it) ||
        !entry.covers_backend(target))
      return false;
    if (parts.empty()) parts = SpeltCase::parts_of(subject);
    return cover_of(entry, parts).has_value();
  });
}

std::string KnownFailures::excuse_for(const Target& target, const Case& subject, Draw draw,
                                      const Outcome& failure) const {
  const Entry* entry = first_excuse(target, subject, draw, failure, false);
  return entry == nullptr ? "" : entry->title;
}

void KnownFailures::label(const Target& target, const Case& subject, Draw draw,
                          const Outcome& failure, Record& record) const {
  if (target.spec.kind != "ggml") return;
  const Entry* entry = first_excuse(target, subject, draw, failure, false);
  record["listed"] = entry == nullptr ? "" : entry->name;
}

std::vector<std::string> KnownFailures::intermittent_faults(const Target& target,
                                                            const Task& task) const {
  const std::vector<SpeltCase> parts = SpeltCase::parts_of(task.subject);
  std::vector<std::string> names;
  for (const Entry& entry : entries_) {
    const auto covers_data = [&](Draw draw) { return entry.covers_data(draw); };
    if (entry.sometimes && entry.covers_backend(target) &&
        std::ranges::any_of(task.draws, covers_data) && cover_of(entry, parts))
      names.push_back(entry.name);
  }
  return names;
}

std::vector<std::string> KnownFailures::entries_named(const std::string& name,
                                                      const Target& target) const {
  std::vector<std::string> texts;
  for (const Entry& entry : entries_) {
    if (entry.name == name && entry.covers_backend(target)) texts.push_back(entry.text);
  }
  return texts;
}

bool KnownFailures::covers(const std::string& title, const Target& target, const Case& subject,
                           Draw draw) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.title == title && entry.covers_backend(target) && entry.covers_data(draw) &&
           cover_of(entry, SpeltCase::parts_of(subject)).has_value();
  });
}

bool KnownFailures::is_sure(const std::string& title) const {
  return std::ranges::none_of(
      entries_, [&](const Entry& entry) { return entry.title == title && entry.sometimes; });
}

}  // namespace test_ops
