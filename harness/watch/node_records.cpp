#include "harness/watch/node_records.hpp"

#include <fmt/format.h>

#include "ops/cases/field.hpp"

namespace test_ops::watch {
namespace {

Json fields_of(const Location& location, std::string_view node,
               const std::vector<std::string>& ops) {
  Json fields = {{"node", node}, {"node_ops", ops}, {"graph", location.graph}};
  if (location.layer != absent) fields["layer"] = location.layer;
  if (const auto [first, last] = location.positions; location.positions.are_tokens()) {
    fields["token"] = first;
    if (last != first) fields["last_token"] = last;
  }
  return fields;
}

}  // namespace

std::vector<std::string> ops_in(const Window& window) {
  std::vector<std::string> ops;
  for (const SeenTensor& seen : window.tensors) {
    if (seen.role == SeenTensor::Role::node) ops.emplace_back(seen.op.text());
  }
  return ops;
}

Json location_fields(const Window& window) {
  Json fields = fields_of(window.location, window.tensors.back().name.text(), ops_in(window));
  for (const SeenTensor& seen : window.tensors) {
    if (seen.role == SeenTensor::Role::operand)
      fields["operands"].push_back(
          fmt::format("{}{} {}", seen.type.text(), shape_list(seen.shape), seen.name.text()));
  }
  return fields;
}

Json location_fields(const Check& check) {
  return fields_of(check.location, check.node.text(), {std::string(check.op.text())});
}

std::string_view check_name(Check::Kind kind) {
  constexpr auto names = std::to_array<std::string_view>(
      {"copy", "order", "overwrite", "whole_graph", "device_sum", "opaque", "seen"});
  return names.at(static_cast<size_t>(kind));
}

Record check_record(const Target& target, uint64_t seed, const Check& check) {
  const bool is_opaque = check.kind == Check::Kind::opaque;
  Outcome outcome{.threads = check.location.threads, .reason = check.reason};
  if (check.nmse != 0) outcome.nmse = check.nmse;
  if (check.result == Check::Result::inconclusive) outcome.status = Status::inconclusive;
  if (check.result == Check::Result::fail) {
    outcome.status = Status::fail;
    outcome.kind = "mismatch";
  }
  Record record = target.result_record(seed, Case(), {Profile::capture}, outcome);
  const std::string op =
      uppercase(std::string(is_opaque ? check.op.text() : check_name(check.kind)));
  record.update({{"op", op}, {"case", op + "()"}, {"params", ""}, {"replay", ""}});
  record.update(location_fields(check));
  record["check"] = check_name(check.kind);
  if (is_opaque) record["compared_with"] = "ggml:CPU";
  return record;
}

}  // namespace test_ops::watch
