#include "backends/ggml/watch/watched_split.hpp"

#include <utility>

#include "backends/ggml/watch/checks/cpu_twin.hpp"
#include "backends/ggml/watch/checks/intact.hpp"
#include "backends/ggml/watch/checks/order.hpp"
#include "backends/ggml/watch/checks/whole_run.hpp"
#include "backends/ggml/watch/hooks/last_words.hpp"
#include "backends/ggml/watch/range_scan.hpp"
#include "backends/ggml/watch/windows/describe.hpp"
#include "backends/ggml/watch/windows/set_weights.hpp"

namespace test_ops::watch {
namespace {

/// The newest ggml whose CPU backend is known to fuse only RMS_NORM and MUL.
constexpr std::array<int, 3> last_version_read = {1, 0, INT32_MAX};

/// A build that gives no version may be any fork.
bool may_fuse_more(const std::array<int, 3>& version) {
  return version > last_version_read || version == std::array{0, 0, 0};
}

Fusions& fusions_of(Process& process, const Split& split) {
  const bool wide = !split.is_on_host() || process.connection.orders().wide_groups ||
                    may_fuse_more(program_ggml().version);
  return process.fusions.try_emplace(std::string(split.device()), Fusions{wide}).first->second;
}

class WatchedSplit {
 public:
  WatchedSplit(GraphRun& run, Copies& copies, const Split& split)
      : run_(run),
        process_(run.process),
        copies_(copies),
        split_(split),
        fusions_(fusions_of(process_, split)),
        groups_(groups_of(split.nodes(), fusions_)),
        scan_(run) {}

  int run() {
    forget_weights(split_.nodes());
    for (const Group& group : groups_) turns_.push_back(run_.turn_of(group));
    announce(false);
    // A device would have to copy each result to the host.
    stops_everywhere_ = split_.is_on_host() || run_.is_checked() || run_.seeks_nan();
    bool stops = false;
    for (size_t i = 0; i < groups_.size() && !stops; ++i) stops = stops_at(i);
    const int status = stops ? run_in_pieces() : split_.start();
    if (!stops_everywhere_ && status == ggml::status_success) scan_.scan_outputs(split_);
    if (has_submitted_ || !scan_.risen().empty()) process_.connection.end_graph(scan_.risen());
    return status;
  }

 private:
  /// In a second run, only the groups that are judged count.
  void announce(bool is_second_run) {
    int64_t nodes = 0;
    int64_t new_nodes = 0;
    for (size_t i = 0; i < groups_.size(); ++i) {
      if (!is_second_run || turns_[i].depth != Depth::none) nodes += std::ssize(groups_[i].nodes);
      if (turns_[i].is_new) new_nodes += std::ssize(groups_[i].nodes);
    }
    run_.announce(nodes, new_nodes);
  }

  bool stops_at(size_t group) const {
    return stops_everywhere_ || turns_[group].depth != Depth::none ||
           process_.schedule.awaits_experts(groups_[group]);
  }

  int run_in_pieces() {
    split_.wait();
    const LastWords last_words([this](int signal) { report_end(signal, 0); });
    if (!run_.is_checked()) return run_groups([](const Group&) {}, [](const Group&) {});
    OrderCheck order(run_, split_);
    IntactCheck intact(run_, split_);
    Journal journal(split_.nodes());
    const int status = run_groups(
        [&](const Group& group) {
          copies_.before(group, split_);
          order.before(group);
          intact.before(group);
          if (groups_.size() > 1) journal.note(group);
        },
        [&](const Group& group) {
          order.after(group);
          intact.after(group);
        });
    return status == ggml::status_success && groups_.size() > 1 ? compare_whole(journal) : status;
  }

  int run_groups(const auto& before, const auto& after) {
    size_t done = 0;
    for (size_t i = 0; i < groups_.size(); ++i) {
      if (!stops_at(i)) continue;
      int status = split_.run_nodes(done, groups_[i].begin);
      if (status != ggml::status_success) return status;
      before(groups_[i]);
      status = step(groups_[i], turns_[i]);
      if (status != ggml::status_success) return status;
      after(groups_[i]);
      done = groups_[i].end;
    }
    return split_.run_nodes(done, split_.nodes().size());
  }

  int compare_whole(const Journal& journal) {
    if (!journal.problem().empty()) {
      Check check = run_.check_of(Check::Kind::whole, groups_.back().nodes.back(), split_);
      check.result = Check::Result::not_judged;
      check.reason = journal.problem();
      process_.connection.report(check);
      return ggml::status_success;
    }
    WholeRun whole(run_, split_, journal, fusions_);
    runs_whole_ = true;
    const int status = whole.compare();
    if (status < 0) report_end(0, status);
    runs_whole_ = false;
    if (status != ggml::status_success || !whole.found_fusions()) return status;
    journal.restore();
    return judge_joined_groups();
  }

  int judge_joined_groups() {
    const std::vector<Group> judged = std::exchange(groups_, groups_of(split_.nodes(), fusions_));
    turns_.clear();
    for (const Group& group : groups_) {
      const bool is_joined = std::ranges::count(judged, group.nodes, &Group::nodes) == 0;
      turns_.push_back(is_joined ? run_.turn_of(group) : Turn{});
    }
    announce(true);
    return run_groups([](const Group&) {}, [](const Group&) {});
  }

  void preserve_operands(const Group& group) {
    bytes_ = {};
    shares_memory_ = !group.updated_operands().empty();
    for (const Tensor* operand : group.operands()) {
      const auto overwrites = [&](const Tensor* node) { return overlap(node, operand); };
      if (!std::ranges::any_of(group.nodes, overwrites) || !can_be_read_back(operand)) continue;
      bytes_.preserve(operand);
      shares_memory_ = true;
    }
    for (const Tensor* updated : group.updated_operands()) {
      if (can_be_read_back(updated)) bytes_.preserve(updated);
    }
  }

  int run_group(const Group& group) {
    running_ = &group;
    const int status =
        groups_.size() == 1 ? split_.run_whole() : split_.run_nodes(group.begin, group.end);
    if (status < 0) report_end(0, status);
    running_ = nullptr;
    return status;
  }

  int step(const Group& group, Turn turn) {
    preserve_operands(group);
    const std::string& opaque = why_opaque(group);
    if (!opaque.empty()) return step_opaque(group, turn, opaque);
    if (const int status = run_group(group); status != ggml::status_success) return status;
    Sampling sampling{.depth = turn.depth, .wanted = scan_.unusual_in(group, bytes_)};
    try {
      sampling.experts = process_.schedule.take_experts(group, bytes_, turn.depth < Depth::cover);
    } catch (const Unreadable&) {
      // Its window says so.
      sampling.depth = std::max(sampling.depth, Depth::sample);
    }
    if (sampling.depth != Depth::none || sampling.wanted || !sampling.experts.empty())
      submit(group, sampling, turn.is_new);
    return ggml::status_success;
  }

  const std::string& why_opaque(const Group& group) {
    const auto [entry, is_new] = process_.opaque.try_emplace(group.signature());
    if (is_new)
      entry->second = process_.connection.why_opaque(window_of(group, {}, Readable::nothing));
    return entry->second;
  }

  int step_opaque(const Group& group, Turn turn, const std::string& why) {
    Check check = run_.check_of(Check::Kind::opaque, group.nodes.back(), split_);
    check.nodes = std::ssize(group.nodes);
    check.is_new = turn.is_new;
    const auto attempt = [&](const auto& action) {
      try {
        if (turn.depth != Depth::none && check.result == Check::Result::pass) action();
      } catch (const Unreadable& obstacle) {
        check.result = Check::Result::not_judged;
        check.reason = obstacle.what();
      }
    };
    std::optional<CpuTwin> twin;
    attempt([&] { twin.emplace(group); });
    if (const int status = run_group(group); status != ggml::status_success) return status;
    scan_.unusual_in(group, bytes_);
    attempt([&] { twin->compare(check); });
    // The CPU backend agrees with itself even where it is wrong.
    if (check.result == Check::Result::pass && split_.device() == "CPU")
      check.result = Check::Result::not_judged;
    check.reason = check.reason.empty() ? why : why + ", and " + check.reason;
    if (turn.depth != Depth::none) process_.connection.report(check);
    return ggml::status_success;
  }

  Window window_of(const Group& group, const Picks& part, Readable readable) const {
    Window window = describe(split_.nodes(), group, bytes_, part, readable);
    const Name weights_buffer = window.location.weights_buffer;
    window.location = run_.locate(group.nodes.back(), split_.device(), split_.server());
    window.location.weights_buffer = weights_buffer;
    window.location.shares_memory = shares_memory_;
    window.portion.process = process_.id;
    return window;
  }

  void submit(const Group& group, Sampling sampling, bool is_new) {
    sampling.seed = process_.schedule.next_seed();
    const std::vector<Picks> parts = parts_to_judge(group, sampling);
    for (const Tensor* operand : group.operands()) {
      if (parts.size() > 1) bytes_.prepare_for_parts(operand);
    }
    has_submitted_ = true;
    for (const Picks& part : parts) {
      Window window = window_of(group, part, Readable::all);
      window.portion.is_new = is_new;
      window.portion.is_last = &part == &parts.back() || !window.problem.empty();
      process_.connection.submit(window);
      if (window.portion.is_last) break;
    }
  }

  /// Of a kernel that has crashed, or has returned an error.
  void report_end(int signal, int status) {
    if (running_ != nullptr) {
      Window window = window_of(*running_, parts_to_judge(*running_, {})[0],
                                split_.is_on_host() ? Readable::operands : Readable::nothing);
      window.location.signal = signal;
      window.location.status = status;
      window.portion.is_new = turns_[running_ - groups_.data()].is_new;
      process_.connection.submit(window);
    } else if (runs_whole_) {
      Check check = run_.check_of(Check::Kind::whole, groups_.back().nodes.back(), split_);
      check.result = Check::Result::fail;
      check.reason = "the graph ran node by node, but as a whole it " +
                     (signal != 0 ? "got signal " + std::to_string(signal)
                                  : "returned " + std::to_string(status));
      process_.connection.report(check);
    }
  }

  GraphRun& run_;
  Process& process_;
  Copies& copies_;
  const Split& split_;
  Fusions& fusions_;
  std::vector<Group> groups_;
  std::vector<Turn> turns_;
  RangeScan scan_;
  bool stops_everywhere_ = false;
  bool has_submitted_ = false;
  bool runs_whole_ = false;
  // Of the group that is running, or ran last.
  const Group* running_ = nullptr;
  TensorBytes bytes_;
  bool shares_memory_ = false;
};

}  // namespace

int run_watched(GraphRun& run, Copies& copies, const Split& split) {
  return WatchedSplit(run, copies, split).run();
}

}  // namespace test_ops::watch
