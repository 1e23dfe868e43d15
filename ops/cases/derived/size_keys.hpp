#pragma once

#include "ops/cases/case.hpp"

namespace test_ops {

/// Numbers among a case's keys that together give one size of its tensors.
struct SizeKey {
  struct Number {
    size_t field;
    size_t index;

    bool operator==(const Number&) const = default;
  };

  std::vector<Number> numbers;
  /// The dimension that it sets, in the first input that has it.
  size_t axis = 0;
  bool picks_kernel = false;

  int64_t value_in(Case& subject) const;
};

/// They are found by trying, so no op lists them.
std::vector<SizeKey> size_keys(const Case& subject);

/// A round size fills its tiles, and a ragged one leaves a tail.
enum class Roundness { round, ragged };

/// Takes the nearest size from `size` up that the op can. Returns whether there was one.
bool set_size(Case& subject, const SizeKey& key, int64_t size, Roundness roundness);

/// With just this size, whether or not the op takes it.
Case with_size(const Case& subject, const SizeKey& key, int64_t size);

/// With each of these sizes near the least that the op allows, but unlike any other count of the
/// case.
Case with_least_sizes(Case subject, const std::vector<SizeKey>& keys);

/// With at most 2 for each window, position and other count that is none of these sizes.
Case with_least_counts(Case subject, const std::vector<SizeKey>& keys);

/// With the size of its axis for each key, as far as the op and the work allow.
Case with_sizes(Case subject, const std::vector<SizeKey>& keys, const Shape& sizes,
                Roundness roundness, double most_work);

/// Doubles these sizes in turn, for as long as the work allows. A count of matrices, heads or
/// batches stops at `most_slices`.
Case grown(Case subject, const std::vector<SizeKey>& keys, Roundness roundness, double most_work,
           uint64_t most_slices);

}  // namespace test_ops
