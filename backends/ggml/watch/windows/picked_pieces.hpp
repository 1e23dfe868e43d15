// Which rows of a group's tensors lie behind a part of its result.
#pragma once

#include <map>

#include "backends/ggml/watch/groups.hpp"
#include "backends/ggml/watch/windows/tensor_bytes.hpp"

namespace test_ops::watch {

/// Along which axes of its result a group can be judged in parts.
enum class Division {
  none,
  /// The rows of a product's weights, along axis 0, and its tokens, along the later ones.
  product,
  /// Attention's queries, along axis 2.
  queries,
  /// The rows of ops that treat each by itself, along axis 1.
  rows
};

Division division_of(const Group& group);

/// For the operands and results that are not read whole, their pieces without bytes. Throws
/// Unreadable.
std::map<const Tensor*, Piece> picked_pieces(const Group& group, const TensorBytes& bytes,
                                             const Picks& part);

/// What stands for the cache that a SET_ROWS writes into, as it was before.
const Tensor* cache_of(const Tensor* node);

}  // namespace test_ops::watch
