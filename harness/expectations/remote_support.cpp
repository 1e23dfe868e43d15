#include "harness/expectations/remote_support.hpp"

#include <fmt/format.h>

namespace test_ops {
namespace {

constexpr const char* lacking_reason =
    "the remote backend seems to lack this op in these types: its plainest case kills the server";

bool lost_server(const Outcome& outcome) {
  return outcome.reason == lost_server_reason;
}

std::string with_types(const Node& node) {
  std::string text(node.op->name);
  for (const auto& input : node.inputs) text += input ? " " + input->layout.type.name : " -";
  return text + " > " + node.output.layout.type.name;
}

/// The op's defaults, but for its types.
Case plainest_like(Case subject) {
  Case plain(subject.op());
  const Fields given = fields_of(subject);
  const Fields own = fields_of(plain);
  for (size_t i = 0; i < own.size(); ++i) {
    if (Type* const* type = std::get_if<Type*>(&own[i].value))
      **type = *std::get<Type*>(given[i].value);
  }
  return plain;
}

std::vector<std::string> node_kinds(const Case& subject) {
  std::vector<std::string> kinds;
  const Graph graph = graph_of(subject);
  for (const Node& node : graph.nodes) kinds.push_back(with_types(node));
  return kinds;
}

/// A fusion lacks one of its nodes, and nobody knows which.
std::string kind_of(const Case& subject) {
  return fmt::format("{}", fmt::join(node_kinds(subject), "; "));
}

}  // namespace

bool RemoteSupport::is_lacking(const Case& subject) const {
  return !lacking_.empty() &&
         (lacking_.contains(kind_of(subject)) ||
          std::ranges::any_of(node_kinds(subject),
                              [&](const std::string& kind) { return lacking_.contains(kind); }));
}

std::string RemoteSupport::reason_to_skip(const Task& task,
                                          const std::vector<Outcome>& outcomes) const {
  if (is_lacking(task.subject)) return lacking_reason;
  return std::ranges::any_of(outcomes, lost_server)
             ? "an earlier sample of this case has killed the server"
             : "";
}

bool RemoteSupport::plainest_case_dies(const Case& subject) const {
  if (subject.op().family == Family::graph) return false;
  Case plain = plainest_like(subject);
  // The defaults may not fit the types, or may leave out an operand.
  if (!is_valid(plain) || kind_of(plain) != kind_of(subject)) plain = subject;
  const auto results =
      start_runner(target_.spec, target_.settings)->run_all({{plain, 0, {Draw{}}, Job::launch}});
  return !results.empty() && lost_server(results[0].outcomes.at(0));
}

void RemoteSupport::review(FinishedTask& finished) {
  if (!target_.runner->profile().info.claims_any_op) return;
  const Case& subject = finished.task.subject;
  std::vector<Outcome>& outcomes = finished.outcomes;
  if (outcomes[0].digest != 0) present_.insert(kind_of(subject));
  if (lost_server(outcomes[0]) && !is_lacking(subject) && !present_.contains(kind_of(subject)))
    (plainest_case_dies(subject) ? lacking_ : present_).insert(kind_of(subject));
  if (outcomes[0].digest == 0 && is_lacking(subject))
    std::ranges::fill(outcomes, Outcome{.status = Status::unsupported, .reason = lacking_reason});
}

}  // namespace test_ops
