#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/target.hpp"

namespace test_ops {

/// The cases that passed in an earlier run, which must still be judged.
class Baseline {
 public:
  Baseline() = default;
  /// Throws std::invalid_argument if nothing passed there on any of these backends.
  Baseline(const std::string& path, const std::vector<Target>& targets);

  /// Turns a result that was not judged into a failure, if its case passed before.
  void apply(Record& result) const;
  /// A failure for each case that passed before and is not among `planned`.
  std::vector<Record> missing(const Target& target, const std::vector<Case>& planned) const;

 private:
  /// By backend and case.
  std::map<std::pair<std::string, std::string>, Record> passed_;
};

}  // namespace test_ops
