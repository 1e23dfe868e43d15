#pragma once

#include <map>
#include <optional>

#include "backends/ggml/watch/hooks/program_ggml.hpp"
#include "backends/ggml/watch/wire.hpp"

namespace test_ops::watch {

/// The reason why a window's values cannot be given.
struct Unreadable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Some bytes of a tensor, counted from its start.
struct Range {
  size_t offset = 0;
  size_t size = 0;
};
using Ranges = std::vector<Range>;

/// Ranges that hold these, and are few enough to be read one by one.
Ranges coalesced(const Tensor* tensor, Ranges ranges);
inline Ranges extent_of(const Tensor* tensor) {
  return {{0, program_ggml().nbytes(tensor)}};
}

/// The ranges' bytes, one after the other. Throws Unreadable.
std::vector<std::byte> read_ranges(const Tensor* tensor, const Ranges& ranges);
/// Only for a tensor that `can_be_rewritten`.
void write_ranges(const Tensor* tensor, const Ranges& ranges, std::span<const std::byte> bytes);
bool can_be_rewritten(const Tensor* tensor);

struct Scan {
  /// Of the finite values.
  float largest = 0;
  int64_t row_of_largest = 0;
  /// The row of the first NaN or infinity, counted through dimensions 1 to 3, and its lane.
  std::optional<std::pair<int64_t, int64_t>> non_finite;
  bool has_nan = false;
};

/// Reads tensors wherever they lie. Each call may throw Unreadable.
class TensorBytes {
 public:
  /// Copies a tensor that is about to be overwritten. Later reads get the copy.
  void preserve(const Tensor* tensor);
  /// The same for one that will be read in many parts, if its device gives only all of it.
  void prepare_for_parts(const Tensor* tensor);

  std::vector<std::byte> packed(const Tensor* tensor, const Picks& picks) const;
  /// For each row of `lists`, a batch of the rows that it names. A negative number gives row 0.
  std::vector<std::byte> listed_rows(const Tensor* tensor, const Tensor* lists) const;
  std::vector<int64_t> integers(const Tensor* tensor, const Picks& picks = {}) const;
  /// Of an f32 or f16 tensor; any other gives an empty scan.
  Scan scan(const Tensor* tensor) const;

 private:
  /// All of its extent: its own memory where that can be, or else a copy in `room`.
  const std::byte* whole(const Tensor* tensor, std::vector<std::byte>& room) const;

  std::map<const Tensor*, std::vector<std::byte>> preserved_;
};

}  // namespace test_ops::watch
