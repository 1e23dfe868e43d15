#pragma once

#include "reference/formula.hpp"

namespace test_ops {

/// What each storage holds while a graph's nodes are evaluated: the sample's bytes, the bounds that
/// a node gave it, or the bytes of an output that is complete. `done` is the index of the last node
/// that has run.
class StorageValues {
 public:
  StorageValues(const Graph& graph, const Sample& sample)
      : graph_(graph), sample_(sample), bounds_(graph.storages.size()), settled_(bounds_.size()) {}

  Operand operand(const std::optional<View>& view, const Rounding* rounding) const;
  /// Makes a whole input the variables of a gradient.
  void trace(const View& input, const Rounding* rounding);

  /// Makes room for bounds, if anything will read what node `writer` puts there.
  void prepare(size_t storage, size_t writer, const Rounding* rounding);
  void write(const View& view, int64_t row, int64_t lane, const BoundedRow& values);
  /// Once an output is complete, later nodes read it as the backend left it, and so are judged by
  /// their own errors alone. A ranking is read from the reference, since a wrong index could lie
  /// outside its table; where the backend's is right, the two are the same.
  void settle(size_t storage, size_t done);
  /// Frees the bounds that nothing reads any more.
  void release(size_t done);

  bool is_overwritten_after(size_t done, size_t storage) const;
  /// Whether some node writes just this view, for the last time.
  bool is_written_whole(const View& view) const;
  /// An output that no node writes whole.
  Operand bounds_of(const View& output) const { return {output, bounds_[output.storage]}; }

 private:
  bool is_needed_after(size_t done, size_t storage) const;

  const Graph& graph_;
  const Sample& sample_;
  std::vector<BoundedRow> bounds_;
  /// Null unless it is a complete output.
  std::vector<std::byte*> settled_;
  std::vector<std::vector<std::byte>> own_outputs_;
};

}  // namespace test_ops
