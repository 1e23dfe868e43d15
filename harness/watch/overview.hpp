#pragma once

#include <set>

#include "harness/watch/window_judge.hpp"

namespace test_ops::watch {

/// Gathers the `watch` record: what was seen, what was not judged, and how near to the end of their
/// range and precision the nodes came.
class Overview {
 public:
  void add_graph(const GraphStart& start);
  void add_peaks(const std::vector<Peak>& peaks);
  void add_window(const Window& window, const Judgement& judgement);
  void add_check(const Check& check);
  /// Of a window or a check, once it is known whether its failure is listed.
  void add_result(const Record& result);
  void refuse(const std::string& library, const std::string& problem);
  Record record(int program_status) const;

 private:
  struct Extreme {
    double value = 0;
    int64_t layer = absent;
    std::string op;
  };
  /// By the node's name and op.
  using Extremes = std::map<std::pair<std::string, std::string>, Extreme>;

  static Json highest(const Extremes& extremes, const char* key);
  Json layers() const;
  Json coverage() const;
  std::string problem(int program_status) const;

  int64_t graphs_ = 0;
  int64_t nodes_ = 0;
  int64_t judged_ = 0;
  /// The nodes that were about to run for the first time, and those of them that did.
  int64_t distinct_ = 0;
  int64_t distinct_heard_ = 0;
  std::map<std::string, int64_t> checks_;
  /// By the op or the check, and the reason.
  std::map<std::pair<std::string, std::string>, int64_t> not_judged_;
  std::map<std::pair<std::string, std::string>, int64_t> not_checked_;
  /// By the node's name and case.
  std::set<size_t> conclusive_;
  std::vector<std::pair<size_t, Json>> inconclusive_;
  bool has_unplaced_nan_ = false;
  Json first_wrong_;
  Json non_finite_;
  Extremes sizes_;
  Extremes errors_;
  std::string refusal_;
};

}  // namespace test_ops::watch
