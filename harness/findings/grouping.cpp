#include "harness/findings/findings.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/composite/graph_case.hpp"

namespace test_ops {
namespace {

/// More ops of one family than this are taken to share their faulty code.
constexpr size_t most_findings_in_family = 3;

std::string op_of(const std::string& text) {
  return text.substr(0, text.find('('));
}

int family_of(const Finding& finding) {
  const std::string& op = *finding.ops.begin();
  return std::ranges::count(op_names(), op) > 0 ? static_cast<int>(recipe_named(op).family) : -1;
}

class Grouping {
 public:
  Grouping(std::string backend, const SeenCases& seen)
      : backend_(std::move(backend)), seen_(seen) {}

  std::vector<Finding> run() {
    std::map<std::pair<std::string, std::string>, std::vector<std::string>> failing;
    for (const auto& [text, one] : seen_) {
      for (const auto& failure : one.failures)
        failing[{op_of(text), failure.first}].push_back(text);
    }
    // Single nodes first, so that the cases which hold them can join them.
    std::vector<Finding> by_op;
    for (const auto& [key, cases] : failing)
      by_op.push_back({backend_, key.second, {key.first}, cases});
    std::ranges::stable_sort(by_op, {}, [](const Finding& one) { return nodes_in(one); });
    for (Finding& finding : by_op) {
      std::erase_if(finding.cases,
                    [&](const std::string& text) { return joins_a_node(finding, text); });
      if (finding.cases.empty()) continue;
      derive_condition(finding);
      found_.push_back(std::move(finding));
    }
    merge_if([](const Finding& a, const Finding& b) {
      return a.message == b.message && a.condition.text() == b.condition.text() &&
             (!a.message.empty() || !a.condition.clauses.empty());
    });
    std::map<std::pair<int, std::string>, size_t> in_family;
    for (const Finding& finding : found_) ++in_family[{family_of(finding), finding.message}];
    merge_if([&](const Finding& a, const Finding& b) {
      return a.message == b.message &&
             in_family[{family_of(a), a.message}] > most_findings_in_family;
    });
    for (const std::string& op : op_names()) merge_deaths(op);
    return std::move(found_);
  }

 private:
  static size_t nodes_in(const Finding& finding) {
    if (finding.ops.contains(std::string(GraphCase::name))) return SIZE_MAX;
    size_t fewest = SIZE_MAX - 1;
    for (const std::string& text : finding.cases) {
      if (const auto subject = case_if_readable(text))
        fewest = std::min(fewest, graph_of(*subject).nodes.size());
    }
    return fewest;
  }

  bool joins_a_node(const Finding& own, const std::string& text) {
    const std::optional<Case> subject = case_if_readable(text);
    if (!subject) return false;
    const auto* written = subject->get<GraphCase>();
    const Graph graph = graph_of(*subject);
    for (Finding& other : found_) {
      if (other.message != own.message) continue;
      const auto is_its_op = [&](std::string_view op) {
        return other.ops.contains(std::string(op));
      };
      const auto meets_it = [&](const Case& node) {
        return is_its_op(op_name(node)) && other.condition.holds(features_of(node));
      };
      if (written != nullptr ? std::ranges::any_of(written->node_cases(), meets_it)
                             : std::ranges::any_of(graph.nodes, is_its_op, [](const Node& node) {
                                 return node.op->name;
                               })) {
        other.holders.push_back(text);
        return true;
      }
    }
    return false;
  }

  const Features& features(const std::string& text) {
    const auto [entry, added] = features_.try_emplace(text);
    if (!added) return entry->second;
    const std::optional<Case> subject = case_if_readable(text);
    entry->second = subject ? features_of(*subject) : features_of_text(text);
    return entry->second;
  }

  void derive_condition(Finding& finding) {
    Examples failing;
    Examples passing;
    for (const std::string& text : finding.cases) failing.push_back(&features(text));
    for (const auto& [text, one] : seen_) {
      if (one.failures.empty() && finding.ops.contains(op_of(text)))
        passing.push_back(&features(text));
    }
    finding.condition = separate(failing, passing);
  }

  /// A kernel that wrecks memory dies in many ways, all under one condition.
  void merge_deaths(const std::string& op) {
    Finding all{
        .backend = backend_, .message = {}, .ops = {op}, .cases = {}, .has_every_message = true};
    const auto is_part = [&](const Finding& one) { return one.ops == all.ops; };
    if (std::ranges::count_if(found_, is_part) <= std::ptrdiff_t{most_findings_in_family}) return;
    std::set<std::string> cases;
    for (const Finding& part : found_) {
      if (!is_part(part)) continue;
      cases.insert(part.cases.begin(), part.cases.end());
      std::ranges::copy(part.holders, std::back_inserter(all.holders));
    }
    all.cases.assign(cases.begin(), cases.end());
    derive_condition(all);
    if (all.condition.exceptions > 0) return;
    std::erase_if(found_, is_part);
    found_.push_back(std::move(all));
  }

  void merge_if(const std::function<bool(const Finding&, const Finding&)>& belong_together) {
    std::vector<Finding> merged;
    for (Finding& finding : found_) {
      const auto home = std::ranges::find_if(merged, [&](const Finding& other) {
        return family_of(other) == family_of(finding) && belong_together(other, finding);
      });
      if (home == merged.end()) {
        merged.push_back(std::move(finding));
        continue;
      }
      home->ops.merge(finding.ops);
      std::ranges::move(finding.cases, std::back_inserter(home->cases));
      std::ranges::move(finding.holders, std::back_inserter(home->holders));
    }
    found_ = std::move(merged);
    for (Finding& finding : found_) {
      if (finding.ops.size() > 1) derive_condition(finding);
    }
  }

  std::string backend_;
  const SeenCases& seen_;
  std::map<std::string, Features> features_;
  std::vector<Finding> found_;
};

}  // namespace

std::vector<const FailedCase*> Finding::failures(const SeenCases& seen) const {
  std::vector<const FailedCase*> found;
  for (const std::string& text : cases) {
    for (const auto& [said, failed] : seen.at(text).failures) {
      if (has_every_message || said == message) found.push_back(&failed);
    }
  }
  return found;
}

std::optional<Case> case_if_readable(const std::string& text) {
  try {
    return parse_case(text);
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

std::vector<Finding> group_failures(const std::string& backend, const SeenCases& seen) {
  return Grouping(backend, seen).run();
}

}  // namespace test_ops
