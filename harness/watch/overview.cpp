#include "harness/watch/overview.hpp"

#include <fmt/format.h>

#include "harness/report/tally.hpp"
#include "harness/watch/node_records.hpp"

namespace test_ops::watch {
namespace {

/// Without the names of our statements, which mean nothing to the program's user.
std::string without_statement_names(std::string_view reason) {
  while (reason.size() > 1 && (reason[0] == 'x' || reason[0] == 'y') &&
         std::isdigit(static_cast<unsigned char>(reason[1])) != 0 &&
         reason.find(": ") != std::string_view::npos)
    reason.remove_prefix(reason.find(": ") + 2);
  return std::string(reason);
}

}  // namespace

void Overview::add_graph(const GraphStart& start) {
  graphs_ += start.graphs;
  nodes_ += start.nodes;
  distinct_ += start.new_nodes;
}

void Overview::add_peaks(const std::vector<Peak>& peaks) {
  for (const auto& [name, op, layer, size] : peaks) {
    Extreme& largest = sizes_[{std::string(name.text()), std::string(op.text())}];
    if (size > largest.value) largest = {size, layer, std::string(op.text())};
  }
}

void Overview::add_window(const Window& window, const Judgement& judgement) {
  const std::vector<std::string> ops = ops_in(window);
  const std::string op = fmt::format("{}", fmt::join(ops, "+"));
  if (judgement.non_finite && non_finite_.is_null()) {
    non_finite_ = location_fields(window);
    non_finite_.update({{"value", fmt::format("{}", std::abs(judgement.non_finite->first))},
                        {"reference", fmt::format("{}", std::abs(judgement.non_finite->second))},
                        {"reference_has_it", !std::isfinite(judgement.non_finite->second)}});
  }
  if (window.portion.is_new) distinct_heard_ += std::ssize(ops);
  if (!judgement.not_judged.empty()) {
    not_judged_[{op, without_statement_names(judgement.not_judged)}] += std::ssize(ops);
    return;
  }
  judged_ += std::ssize(ops);
  // The few rows of a later sample have a large NMSE by chance.
  if (!window.portion.is_new) return;
  Extreme& worst = errors_[{std::string(window.tensors.back().name.text()), op}];
  if (judgement.outcome.nmse > worst.value)
    worst = {judgement.outcome.nmse, window.location.layer, op};
}

void Overview::add_check(const Check& check) {
  if (check.is_new) distinct_heard_ += check.nodes;
  has_unplaced_nan_ = has_unplaced_nan_ || check.reason.starts_with(unplaced_nan);
  const std::string name(check_name(check.kind));
  if (check.result != Check::Result::not_judged) {
    ++checks_[name];
    judged_ += check.nodes;
  } else if (check.nodes > 0) {
    not_judged_[{std::string(check.op.text()), check.reason}] += check.nodes;
  } else {
    ++not_checked_[{name, check.reason}];
  }
}

void Overview::add_result(const Record& result) {
  const auto location = [&] {
    Json fields;
    for (const char* key :
         {"backend", "check", "node", "node_ops", "graph", "layer", "token", "last_token"}) {
      if (result.contains(key)) fields[key] = result[key];
    }
    return fields;
  };
  if (first_wrong_.is_null() && failure_count(result) > 0) first_wrong_ = location();
  // A server meets new shapes for as long as it runs, so only their digests are kept.
  const size_t node =
      std::hash<std::string>()(result.value("node", "") + " " + result.value("case", ""));
  if (result["status"] != "inconclusive") {
    conclusive_.insert(node);
  } else if (std::ranges::count(inconclusive_, node, &std::pair<size_t, Json>::first) == 0) {
    inconclusive_.emplace_back(node, location()).second["reason"] = result["reason"];
  }
}

void Overview::refuse(const std::string& library, const std::string& problem) {
  refusal_ = fmt::format("the ggml in {} cannot be watched: {}", library, problem);
}

Json Overview::highest(const Extremes& extremes, const char* key) {
  constexpr size_t shown = 5;
  std::vector<std::pair<std::string, Extreme>> all;
  for (const auto& [node, extreme] : extremes) {
    if (extreme.value > 0) all.emplace_back(node.first, extreme);
  }
  std::ranges::stable_sort(all, std::greater(), [](const auto& one) { return one.second.value; });
  Json entries = Json::array();
  for (const auto& [name, extreme] : std::span(all).first(std::min(shown, all.size()))) {
    entries.push_back({{"node", name}, {"op", extreme.op}, {key, extreme.value}});
    if (extreme.layer != absent) entries.back()["layer"] = extreme.layer;
  }
  return entries;
}

Json Overview::layers() const {
  std::map<int64_t, Json> layers;
  for (const auto& [extremes, key] : {std::pair(&sizes_, "largest"), {&errors_, "nmse"}}) {
    for (const auto& [node, extreme] : *extremes) {
      if (extreme.layer == absent) continue;
      Json& layer = layers.try_emplace(extreme.layer, Json{{"layer", extreme.layer}}).first->second;
      if (extreme.value > layer.value(key, 0.0))
        layer.update({{key, extreme.value}, {std::string(key) + "_node", node.first}});
    }
  }
  Json list = Json::array();
  for (const auto& entry : layers) list.push_back(entry.second);
  return list;
}

std::string Overview::problem(int program_status) const {
  if (!refusal_.empty()) return refusal_;
  if (graphs_ == 0 && program_status != 0)
    return "the program failed before it ran a graph through a shared ggml";
  if (graphs_ == 0)
    return "the program ran no graph through a shared ggml; check that it got as far as computing, "
           "that its ggml is not linked statically (build it with -DBUILD_SHARED_LIBS=ON), and "
           "that the command does not replace LD_PRELOAD";
  return judged_ == 0 ? "no node could be judged" : "";
}

Json Overview::coverage() const {
  Json fields = {{"not_judged", Json::array()},
                 {"not_checked", Json::array()},
                 {"inconclusive", Json::array()}};
  auto not_judged = not_judged_;
  if (distinct_heard_ < distinct_)
    not_judged[{"any op", "the program ended before it ran"}] = distinct_ - distinct_heard_;
  int64_t unjudged = 0;
  for (const auto& [what, count] : not_judged) {
    fields["not_judged"].push_back({{"op", what.first}, {"reason", what.second}, {"nodes", count}});
    unjudged += count;
  }
  fields["unjudged"] = unjudged;
  for (const auto& [what, count] : not_checked_) {
    fields["not_checked"].push_back(
        {{"check", what.first}, {"reason", what.second}, {"times", count}});
  }
  for (const auto& [node, location] : inconclusive_) {
    if (!conclusive_.contains(node)) fields["inconclusive"].push_back(location);
  }
  return fields;
}

Record Overview::record(int program_status) const {
  Record record = {{"type", "watch"},   {"graphs", graphs_},     {"nodes", nodes_},
                   {"judged", judged_}, {"distinct", distinct_}, {"checks", checks_}};
  record.update(coverage());
  if (!first_wrong_.is_null()) record["first_wrong"] = first_wrong_;
  if (has_unplaced_nan_) record["unplaced_nan"] = true;
  if (!non_finite_.is_null()) record["first_non_finite"] = non_finite_;
  record.update({{"largest", highest(sizes_, "size")},
                 {"least_precise", highest(errors_, "nmse")},
                 {"layers", layers()}});
  if (!problem(program_status).empty()) record["problem"] = problem(program_status);
  return record;
}

}  // namespace test_ops::watch
