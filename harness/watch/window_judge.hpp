#pragma once

#include "harness/samples/assess.hpp"
#include "harness/watch/devices.hpp"
#include "harness/watch/window_script.hpp"
#include "ops/composite/graph_case.hpp"

namespace test_ops::watch {

/// What the windows of one form share.
struct WindowCase {
  /// As near to the program's as a graph can be.
  GraphCase real;
  Likeness likeness = Likeness::strides;
  /// What its records name: the node's own case, or for several nodes the graph.
  Case shown;
  /// The graph of the rows that were read, and how the real one would be judged.
  Task picked;
  Tolerance tolerance;
  /// That of an earlier window which passed, or null.
  mutable Record passing_record{};
};

struct Judgement {
  /// Why there is no verdict; empty if there is one.
  std::string not_judged{};
  /// Null if the window is no case.
  std::shared_ptr<const WindowCase> form{};
  Outcome outcome{};
  /// The first NaN or infinity in a result that came from finite operands, and the reference there.
  std::optional<std::pair<double, double>> non_finite{};
  /// The lanes of the worst wrong outputs, among those that were read.
  std::vector<int64_t> wrong_lanes{};
};

/// Why test-ops has no reference for its nodes; empty if it has one.
std::string why_opaque(const Window& window);

class WindowJudge {
 public:
  WindowJudge(Rules rules, Devices& devices) : rules_(std::move(rules)), devices_(devices) {}

  /// The result may be called on any thread, while the window lives.
  std::function<Judgement()> prepare(const Target& target, const Window& window);

 private:
  /// Throws std::invalid_argument.
  std::shared_ptr<const WindowCase> case_of(const Target& target, const Window& window);
  Judgement judge(const Window& window, const Codecs* codecs, Judgement judgement) const;
  void judge_values(const Window& window, const Codecs& codecs, Judgement& judgement) const;

  Rules rules_;
  Devices& devices_;
  std::unordered_map<std::string, std::shared_ptr<const WindowCase>> cases_;
};

}  // namespace test_ops::watch
