#pragma once

#include "harness/reproducer/plain_inputs.hpp"
#include "harness/samples/guarded_image.hpp"
#include "harness/workers/task.hpp"

namespace test_ops {

/// The inputs of the graph that runs first in a sequence. All samples share them, since that graph
/// is not judged.
class EarlierInputs {
 public:
  /// `later` is the arena of the graph that is judged.
  EarlierInputs(const Task& task, Arena later, const Codecs& codecs);
  EarlierInputs(const EarlierInputs&) = delete;
  EarlierInputs& operator=(const EarlierInputs&) = delete;

  std::span<const std::byte> image() const { return image_.before(1); }
  /// Empty unless the task writes a reproducer.
  const std::vector<Filling>& fillings() const { return fillings_; }

 private:
  Arena arena_;
  GuardedImage image_;
  std::vector<Filling> fillings_;
};

}  // namespace test_ops
