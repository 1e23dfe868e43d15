#pragma once

#include "harness/watch/window_judge.hpp"

namespace test_ops::watch {

/// The captures of --save.
class SavedFailures {
 public:
  /// Throws std::invalid_argument.
  explicit SavedFailures(std::string folder);

  /// Gives a failure's record its capture and a replay line, unless its case has enough of them.
  void save(const Target& target, const Window& window, const Judgement& judgement, Record& record);
  /// Runs each on its device, which the program has left by now. Returns an entry for each.
  Json recheck() const;

 private:
  struct Saved {
    BackendSpec spec;
    RunSettings settings;
    Case subject;
  };

  std::string folder_;
  std::map<std::string, int> counts_;
  std::vector<Saved> saved_;
};

}  // namespace test_ops::watch
