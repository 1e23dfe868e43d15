#pragma once

#include <map>
#include <optional>

#include "backends/ggml/watch/program_ggml.hpp"
#include "backends/ggml/watch/wire.hpp"

namespace test_ops::watch {

/// The reason why a window's values cannot be given.
struct Unreadable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Scan {
  /// Of the finite values.
  float largest = 0;
  int64_t row_of_largest = 0;
  /// The row of the first NaN or infinity, counted through dimensions 1 to 3, and its lane.
  std::optional<std::pair<int64_t, int64_t>> non_finite;
};

/// Reads tensors wherever they lie. Each call may throw Unreadable.
class TensorBytes {
 public:
  /// Copies a tensor that is about to be overwritten. Later reads get the copy.
  void preserve(const Tensor* tensor);
  bool preserves_any() const { return !preserved_.empty(); }

  std::vector<std::byte> packed(const Tensor* tensor, const Picks& picks) const;
  /// For each row of `lists`, a batch of the rows that it names. A negative number gives row 0.
  std::vector<std::byte> listed_rows(const Tensor* tensor, const Tensor* lists) const;
  std::vector<int64_t> integers(const Tensor* tensor) const;
  /// Of an f32 or f16 tensor; any other gives an empty scan.
  Scan scan(const Tensor* tensor) const;

 private:
  /// All of its extent: its own memory where that can be, or else a copy in `room`.
  const std::byte* whole(const Tensor* tensor, std::vector<std::byte>& room) const;

  std::map<const Tensor*, std::vector<std::byte>> preserved_;
};

}  // namespace test_ops::watch
