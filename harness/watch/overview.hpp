#pragma once

#include "harness/watch/window_judge.hpp"

namespace test_ops::watch {

/// Where a window lies, as the fields of a record.
Json location_fields(const Window& window);

/// Gathers the `watch` record: what was seen, what was not judged, and how near to the end of their
/// range and precision the nodes came.
class Overview {
 public:
  void add_graph(const GraphStart& start);
  void add_peaks(const std::vector<Peak>& peaks);
  void add_window(const Window& window, const Judgement& judgement);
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
  std::string problem(int program_status) const;

  int64_t graphs_ = 0;
  int64_t nodes_ = 0;
  int64_t judged_ = 0;
  std::map<std::pair<std::string, std::string>, int64_t> not_judged_;
  Json non_finite_;
  Extremes sizes_;
  Extremes errors_;
  std::string refusal_;
};

}  // namespace test_ops::watch
