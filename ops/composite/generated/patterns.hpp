#pragma once

#include "ops/composite/script.hpp"

namespace test_ops {

/// What is put into a pattern. They are words, since one may have an arrow.
struct PatternSizes {
  /// The length of a row of the result.
  std::string lanes;
  /// Its rows, or tokens.
  std::string rows;
  /// Of the weights.
  std::string type = "f32";
  /// The length of a row of the weights.
  std::string depth = "256";
};

struct Pattern {
  /// A script with {k} for the lanes, {n} for the rows, {t} for the type and {d} for the depth.
  std::string text;
  /// Sizes at which backends fuse it.
  PatternSizes usual{"40", "3"};

  Script with(const PatternSizes& sizes) const;
  bool has_weights() const { return text.find("{t}") != std::string::npos; }
};

/// The runs of nodes that some ggml backend fuses.
const std::vector<Pattern>& fused_patterns();
/// Single nodes with their parameters spelt out, for sequences.
const std::vector<Pattern>& single_nodes();

}  // namespace test_ops
