#pragma once

#include "ops/composite/script.hpp"

namespace test_ops {

/// One layer of a transformer, with the nodes that llama.cpp builds for it.
struct TransformerBlock {
  std::string weights;
  std::string cache;
  int64_t tokens;
  bool flash_attention;
  bool experts;
  /// Queries and keys have norms of their own.
  bool head_norms;

  Script script() const;
};

}  // namespace test_ops
