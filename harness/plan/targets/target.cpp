#include "harness/plan/targets/target.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "backends/ggml/peer/opaque_case.hpp"
#include "harness/report/reports.hpp"
#include "harness/workers/protocol.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/cases/coverage.hpp"
#include "seeds/run_seed.hpp"

namespace test_ops {

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=:,./").find(static_cast<char>(letter)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  // A report would alter these bytes, or break the line at them, so they are spelled out.
  if (printable(std::string(text)) != text ||
      text.find_first_of("\n\t") != std::string_view::npos) {
    std::string spelled = "$'";
    for (const unsigned char letter : text) {
      spelled += is_plain(letter) ? std::string(1, static_cast<char>(letter))
                                  : fmt::format("\\x{:02x}", letter);
    }
    return spelled + "'";
  }
  std::string quoted = "'";
  for (const char letter : text)
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return quoted + "'";
}

std::map<std::string, std::string> ggml_environment() {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t end = text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (text.starts_with("GGML_") && end != std::string_view::npos && text[end] == '=') {
      variables.emplace(text.substr(0, end), text.substr(end + 1));
    }
  }
  return variables;
}

std::string command_start() {
  std::string line;
  for (const auto& [name, value] : ggml_environment())
    line += fmt::format("{}={} ", name, shell_word(value));
  return line + "test-ops";
}

Target Target::start(BackendSpec spec, const RunSettings& settings) {
  if (spec.kind == "cuda" && spec.device.empty() && !spec.options.contains("devices"))
    spec.device = "0";
  Target target{std::move(spec), settings, nullptr, {}};
  try {
    target.runner = start_runner(target.spec, settings);
  } catch (const Unavailable& error) {
    target.problem = error.what();
  }
  return target;
}

Target Target::sanitized(const std::string& tool) const {
  RunSettings under_tool = settings;
  under_tool.sanitizer = tool;
  under_tool.kernel_naming = KernelNaming::off;
  Target target = start(spec, under_tool);
  target.peer = peer;
  return target;
}

Case Target::parse(const std::string& text) const {
  const std::vector<Case> named = peer ? peer->named(text) : std::vector<Case>{};
  return named.empty() ? parse_case(text, with_known_types(runner->profile().types)) : named[0];
}

std::vector<Case> Target::supported_among(const std::vector<Case>& cases) const {
  std::vector<Task> questions;
  for (const Case& subject : cases) questions.push_back({subject, 0, {Draw{}}, Job::ask_support});
  std::vector<Case> taken;
  runner->run(tasks_from(questions), [&](const FinishedTask& answer) {
    if (!answer.outcomes.empty() && answer.outcomes[0].status != Status::unsupported)
      taken.push_back(answer.task.subject);
    return true;
  });
  return taken;
}

Json Target::description() const {
  if (!runner) return {{"backend", label()}, {"problem", problem}};
  const BackendInfo& info = runner->profile().info;
  Json device = {{"backend", label()},
                 {"family", info.traits.family},
                 {"description", info.description},
                 {"features", info.traits.features},
                 {"details", info.details}};
  std::set<int> threads;
  for (const auto& counts : info.thread_counts) threads.insert(counts.begin(), counts.end());
  if (!threads.empty()) device["threads"] = threads;
  const auto name_untested = [&](const char* key, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
      if (!peer || !peer->tests(name)) device[key].push_back(name);
    }
  };
  std::vector<std::string> lacking = info.library_ops;
  std::erase_if(lacking, is_covered);
  name_untested("ops_without_tests", lacking);
  name_untested("types_without_tests", info.untested_types);
  name_untested("parameters_without_tests", info.untested_setters);
  if (info.claims_any_op) device["claims_any_op"] = true;
  if (info.traits.is_newer_than_rules()) device["newer_than_rules"] = newest_ruled_ggml;
  return device;
}

std::string Target::replay_line(uint64_t seed, const std::vector<Case>& cases,
                                const std::vector<Profile>& profiles, uint64_t first,
                                uint64_t samples, int threads) const {
  BackendSpec replayed = spec;
  if (threads > 0) replayed.options["threads"] = std::to_string(threads);
  std::string line = command_start();
  const auto option = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) line += fmt::format(" {} {}", name, shell_word(value));
  };
  option("-b", replayed.text());
  const bool reads_model = std::ranges::count(profiles, Profile::model) > 0;
  const auto is_of_peer = [](const Case& subject) { return subject.peer_name != nullptr; };
  const bool needs_peer = std::ranges::any_of(cases, is_of_peer);
  if (spec.kind == "ggml" || reads_model || needs_peer)
    option("--ggml-dir", settings.backend.ggml_dir);
  if (spec.is_remote()) option("--rpc", settings.backend.rpc_servers);
  if (needs_peer) option("--tests-from", settings.peer_program);
  for (const Case& subject : cases) option("--case", case_text(subject));
  std::string data;
  for (const Profile profile : profiles) data += (data.empty() ? "" : ",") + profile_name(profile);
  // A capture needs no case, and brings its data along.
  if (!cases.empty()) {
    option("--data", data);
    option("--seed", seed_text(seed));
    option("--sample", std::to_string(first));
  }
  if (samples > 1) option("--samples", std::to_string(samples));
  if (cases.size() > 1) option("-j", "1");
  if (reads_model) option("--model", settings.model_path);
  if (std::ranges::count(profiles, Profile::capture) > 0)
    option("--capture", settings.capture_path);
  option("--tolerances", settings.tolerances_path);
  if (settings.threshold) option("--threshold", fmt::format("{}", *settings.threshold));
  if (settings.reference == ReferenceMode::f64) option("--reference", "f64");
  if (settings.repeat > 1) option("--repeat", std::to_string(settings.repeat));
  if (settings.timeout_seconds != RunSettings{}.timeout_seconds)
    option("--timeout", fmt::format("{}", settings.timeout_seconds));
  option("--sanitize", settings.sanitizer);
  return line;
}

Record Target::case_record(std::string_view type, const Case& subject) const {
  Record record = {{"type", type},
                   {"backend", label()},
                   {"op", shown_op_name(subject)},
                   {"case", case_text(subject)},
                   {"params", peer_parameters(subject)}};
  if (ggml::peer::is_opaque(subject)) {
    record.update({{"compared_with", "ggml:CPU"}, {"no_reference", subject.peer_name->why_opaque}});
  } else if (subject.peer_name) {
    record["runs_as"] = own_case_text(subject);
  }
  return record;
}

Record Target::result_record(uint64_t seed, const Case& subject, Draw draw,
                             const Outcome& outcome) const {
  Record record = case_record("result", subject);
  record["data"] = profile_name(draw.profile);
  record["sample"] = draw.index;
  record["status"] = status_name(outcome.status);
  const auto number = [](double value) { return std::isfinite(value) ? Json(value) : Json(); };
  record["nmse"] = number(outcome.nmse);
  record["threshold"] = number(outcome.threshold);
  record["contract"] = outcome.contract;
  record["inputs"] = outcome.digest == 0 ? "" : fmt::format("{:016x}", outcome.digest);
  if (!outcome.path.empty()) record["path"] = outcome.path;
  if (!outcome.kind.empty()) record["kind"] = outcome.kind;
  record["reason"] = outcome.reason;
  if (!settings.sanitizer.empty()) record["sanitize"] = settings.sanitizer;
  if (outcome.threads > 0) record["threads"] = outcome.threads;
  record["replay"] = replay_line(seed, {subject}, {draw.profile}, draw.index, 1, outcome.threads);
  if (outcome.extra.is_object()) record.update(outcome.extra);
  return record;
}

}  // namespace test_ops
