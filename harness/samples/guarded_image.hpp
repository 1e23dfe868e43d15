#pragma once

#include <memory>
#include <optional>
#include <span>

#include "backends/arena.hpp"
#include "reference/values.hpp"

namespace test_ops {

/// The host's copies of an arena, before and after a run. Guard bands, gaps and outputs start as
/// poison, so a kernel that reads them shows as well.
class GuardedImage {
 public:
  using Memory = std::shared_ptr<std::byte[]>;

  /// It allocates what memory it is not given.
  explicit GuardedImage(const Arena& arena, Memory before = {}, Memory after = {});

  /// Where a slot's inputs are to be written.
  Operands operands(int64_t slot) const { return arena_.operands(before_.get(), slot); }
  /// The same after the run.
  Operands computed(int64_t slot) const { return arena_.operands(after_.get(), slot); }
  std::span<const std::byte> before(int64_t slots) const { return {before_.get(), bytes(slots)}; }
  std::span<std::byte> after(int64_t slots) const { return {after_.get(), bytes(slots)}; }

  uint64_t input_digest(int64_t slot) const;
  /// Of all that the slot holds after the run.
  uint64_t computed_digest(int64_t slot) const;
  /// Gives every slot the inputs of the first.
  void replicate_first_slot();

  struct Violation {
    std::string kind;
    std::string reason;
    /// Of the first changed byte, within the slot.
    int64_t offset;
    /// The one that it lies in, or nearest to.
    size_t storage;
  };
  /// Each input and guard band that has changed.
  std::vector<Violation> stray_writes(int64_t slot) const;
  Values output(int64_t slot, const Codecs& codecs) const;
  /// The outputs that still hold poison.
  int64_t unwritten_outputs(int64_t slot) const;

 private:
  size_t bytes(int64_t slots) const { return slots * arena_.slot_bytes; }
  /// `next` may be one past the last storage.
  std::optional<Violation> check_guard_before(int64_t slot, size_t next) const;
  std::optional<Violation> check_storage(int64_t slot, size_t storage) const;

  const Arena& arena_;
  Memory before_;
  Memory after_;
  std::vector<bool> has_marked_gaps_;
};

}  // namespace test_ops
