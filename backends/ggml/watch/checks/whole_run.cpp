#include "backends/ggml/watch/checks/whole_run.hpp"

#include <cmath>
#include <cstring>

#include "backends/ggml/watch/checks/difference.hpp"

namespace test_ops::watch {
namespace {

/// Quantized activations turn a last bit into a whole step, which each later layer hands on.
constexpr double largest_nmse_of_drift = 1e-2;

/// The index of the first tensor that differs; their number if none does.
size_t first_difference(const Snapshot& one, const Snapshot& other) {
  const auto is_same = [](const auto& left, const auto& right) {
    return std::memcmp(left.second.data(), right.second.data(), left.second.size()) == 0;
  };
  return std::ranges::mismatch(one, other, is_same).in1 - one.begin();
}

bool are_same(const Snapshot& one, const Snapshot& other) {
  return first_difference(one, other) == one.size();
}

}  // namespace

Snapshot WholeRun::run_together(size_t end) {
  journal_.restore();
  if (status_ == ggml::status_success) status_ = split_.run_nodes(0, end);
  return journal_.snapshot(end);
}

Snapshot WholeRun::run_in_pieces(std::span<const Group> groups) {
  journal_.restore();
  for (const Group& group : groups) {
    if (status_ == ggml::status_success) status_ = split_.run_nodes(group.begin, group.end);
  }
  return journal_.snapshot(groups.back().end);
}

bool WholeRun::join_first_that_differ(std::span<const Group> groups) {
  const auto differ = [&](size_t count) {
    return !are_same(run_together(groups[count - 1].end), run_in_pieces(groups.first(count)));
  };
  size_t alike = 1;
  size_t different = groups.size();
  if (different == alike || !differ(different)) return false;
  while (different - alike > 1) {
    const size_t middle = (alike + different) / 2;
    (differ(middle) ? different : alike) = middle;
  }
  return fusions_.found
      .insert(seam_between(groups[alike - 1].nodes.back(), groups[alike].nodes.front()))
      .second;
}

bool WholeRun::find_fusions(const Snapshot& whole) {
  for (int& left = run_.process.searches_left; status_ == ggml::status_success; --left) {
    const std::vector<Group> groups = groups_of(split_.nodes(), fusions_);
    const Snapshot pieces = run_in_pieces(groups);
    if (are_same(pieces, whole)) return true;
    pieces_repeat_ = are_same(pieces, run_in_pieces(groups));
    if (!pieces_repeat_ || left <= 0 || !join_first_that_differ(groups)) break;
  }
  return false;
}

Check WholeRun::unexplained(const Snapshot& whole, const Snapshot& pieces) const {
  const size_t first = first_difference(whole, pieces);
  const auto& [tensor, got] = whole[first];
  Check check = run_.check_of(Check::Kind::whole, tensor, split_);
  check.nmse = nmse_between(tensor, got, pieces[first].second);
  const bool is_wrong = pieces_repeat_ && check.nmse > largest_nmse_of_drift;
  check.result = is_wrong ? Check::Result::fail : Check::Result::inconclusive;
  if (is_wrong) {
    check.reason =
        "it is the first result that differs when the graph runs whole and not node by node, in " +
        differing_bytes(got, pieces[first].second) +
        "; suspect streams, recorded graphs or a missing barrier";
  } else {
    check.reason = pieces_repeat_ ? "the whole graph differs from its pieces, as rounding may"
                                  : "the graph gives other bits in each run";
  }
  return check;
}

int WholeRun::compare() {
  const size_t end = split_.nodes().size();
  const Snapshot pieces = journal_.snapshot(end);
  if (pieces.empty()) return status_;
  journal_.restore();
  status_ = split_.run_whole();
  if (status_ != ggml::status_success) return status_;
  const Snapshot whole = journal_.snapshot(end);
  Check check = run_.check_of(Check::Kind::whole, whole.back().first, split_);
  if (!are_same(whole, pieces)) {
    const Fusions before = fusions_;
    if (find_fusions(whole)) {
      found_fusions_ = fusions_.found != before.found;
    } else if (status_ == ggml::status_success) {
      fusions_ = before;
      check = unexplained(whole, pieces);
      journal_.restore();
      status_ = split_.run_whole();
    }
  }
  if (status_ == ggml::status_success) run_.process.connection.report(check);
  return status_;
}

}  // namespace test_ops::watch
