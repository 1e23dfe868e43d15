#pragma once

#include "harness/files.hpp"
#include "harness/stop.hpp"

namespace test_ops::watch {

/// Shows on a terminal that the program is waiting for us. The cursor stays where the program left
/// it, and the mark is gone before the program prints again.
class ProgressMark {
 public:
  /// Counts one judged group. Nothing is shown for a short wait.
  void advance(int64_t nodes) {
    if (!waited_) waited_.emplace();
    nodes_ += nodes;
    if (!can_redraw_ || waited_->seconds() < next_draw_) return;
    next_draw_ = waited_->seconds() + 0.2;
    // Without wrapping, so that the screen does not scroll.
    draw("\x1b\x37\x1b[?7l [test-ops has judged " + std::to_string(nodes_) +
         " nodes]\x1b[?7h\x1b\x38");
  }

  void erase() {
    if (next_draw_ > first_draw) draw("\x1b[K");
    next_draw_ = first_draw;
    waited_.reset();
  }

 private:
  static constexpr double first_draw = 1;

  static void draw(const std::string& text) { OutputFile::standard_error().write_at_once(text); }

  bool can_redraw_ = OutputFile::standard_error().can_redraw();
  std::optional<Stopwatch> waited_;
  double next_draw_ = first_draw;
  int64_t nodes_ = 0;
};

}  // namespace test_ops::watch
