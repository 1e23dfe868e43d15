#pragma once

#include "ops/cases/derived/size_keys.hpp"

namespace test_ops {

/// A case that stands for one path through an op's kernels, at any size.
struct Variant {
  Case subject;
  std::vector<SizeKey> sizes;
  /// Whether no earlier variant has the types of its tensors.
  bool has_new_types = false;
  bool quantized = false;
};

/// The simplest of an op's cases for each set of types, and for each value of an option.
std::vector<Variant> variants_among(const std::vector<Case>& cases);

}  // namespace test_ops
