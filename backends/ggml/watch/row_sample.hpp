// Which rows of a large group are judged.
#pragma once

#include <map>

#include "backends/ggml/watch/groups.hpp"
#include "backends/ggml/watch/tensor_bytes.hpp"

namespace test_ops::watch {

struct Sampling {
  uint64_t seed = 0;
  /// Roughly the multiplications that the judge may spend.
  double work = 0;
  /// An element of a result that must be among the picks: its row and its lane.
  std::optional<std::pair<int64_t, int64_t>> wanted{};
};

/// For the operands and results that are not read whole, their pieces without bytes. Throws
/// Unreadable.
std::map<const Tensor*, Piece> sample_rows(const Group& group, const TensorBytes& bytes,
                                           const Sampling& sampling);

/// What stands for the cache that a SET_ROWS writes into, as it was before.
const Tensor* cache_of(const Tensor* node);

}  // namespace test_ops::watch
