#pragma once

#include <map>

#include "harness/samples/assess.hpp"
#include "harness/samples/case_on_backend.hpp"
#include "harness/samples/tiled/tiled_arena.hpp"
#include "ops/memory/host_storages.hpp"

namespace test_ops {

/// A sample of Profile::tiled. The host holds only its tile, and all threads move the rest in
/// parts. Each copy of the tile's outputs is compared with the first. Then the first meets the
/// reference, and so does the one that is furthest from it.
class TiledSample {
 public:
  /// `arena` is that of the whole case. Throws Declined if the case has no tile.
  TiledSample(const Criteria& criteria, const Arena& arena, const Codecs& codecs, Draw draw);

  /// `threads` are the backend's, or 0, and `jobs` ours. Throws what the backend does.
  Outcome run(CaseOnBackend& backend, int threads, int jobs);

 private:
  using Bytes = std::vector<std::byte>;

  /// How the arena differs from one in which every copy is like the first.
  struct Differences {
    /// By the coordinates of the copy's first element: the largest relative error of a run.
    std::map<Shape, double> of_copies;
    /// By the offset of the part.
    std::map<int64_t, Outcome> stray_writes;
  };

  void download(CaseOnBackend& backend, const ArenaPart& part, Bytes& bytes) const;
  /// Over `tile_output`, which is the tile's storage of outputs.
  void fetch_copy(CaseOnBackend& backend, const Shape& copy, Bytes& tile_output) const;
  Differences compare_part(const ArenaPart& part, const Bytes& first, Bytes& got) const;
  double relative_error(std::byte* got, std::byte* expected, int64_t bytes) const;
  Outcome assess_copy(const Shape& copy, Bytes& tile_output) const;
  Outcome assess_all(CaseOnBackend& backend, Bytes first, const Differences& found) const;
  uint64_t input_digest() const;

  const Criteria& criteria_;
  const Arena& arena_;
  Task tile_task_;
  Graph tile_;
  HostStorages storages_;
  Sample sample_;
  TiledArena tiled_;
  const View& output_ = arena_.graph.outputs[0];
  const View& tile_output_ = tile_.outputs[0];
};

}  // namespace test_ops
