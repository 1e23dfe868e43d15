#pragma once

#include "backends/ggml/watch/checks/journal.hpp"
#include "backends/ggml/watch/graph_run.hpp"

namespace test_ops::watch {

/// Runs a split whole, from the state in which it just ran in pieces, and compares the results.
/// Pieces switch off streams, recorded graphs, and fusions that nobody foresaw.
class WholeRun {
 public:
  WholeRun(const GraphRun& run, const Split& split, const Journal& journal, Fusions& fusions)
      : run_(run), split_(split), journal_(journal), fusions_(fusions) {}

  /// Leaves the results of a whole run, and returns ggml's status.
  int compare();
  /// Whether the results were the same only once `fusions` had grown. The groups that this joins
  /// have not been judged.
  bool found_fusions() const { return found_fusions_; }

 private:
  Snapshot run_together(size_t end);
  Snapshot run_in_pieces(std::span<const Group> groups);
  bool find_fusions(const Snapshot& whole);
  bool join_first_that_differ(std::span<const Group> groups);
  Check unexplained(const Snapshot& whole, const Snapshot& pieces) const;

  const GraphRun& run_;
  const Split& split_;
  const Journal& journal_;
  Fusions& fusions_;
  bool found_fusions_ = false;
  bool pieces_repeat_ = true;
  /// The first that was not a success.
  int status_ = ggml::status_success;
};

}  // namespace test_ops::watch
