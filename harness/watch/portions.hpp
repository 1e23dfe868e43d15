#pragma once

#include "harness/watch/window_judge.hpp"

namespace test_ops::watch {

/// A window, with its verdict.
struct JudgedWindow {
  const Target* target = nullptr;
  std::shared_ptr<const Window> window{};
  Judgement judgement{};
  /// How many the verdict stands for.
  int windows = 1;
};

/// Gives a group that came in several windows the verdict of its worst.
class Portions {
 public:
  /// Nothing until the group's last window.
  std::optional<JudgedWindow> add(JudgedWindow judged);
  /// The groups that have failed so far, though their process ended before their last window.
  std::vector<JudgedWindow> cut_off_failures() const;

 private:
  /// By process.
  std::map<int, JudgedWindow> worst_;
};

}  // namespace test_ops::watch
