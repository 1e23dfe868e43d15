// What the numbered parameters and the operands of a ggml node mean, for all that reads one.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace test_ops::ggml {

using OpParams = std::array<int32_t, 16>;

/// One of a node's op_params.
struct Word {
  Word(const char* own_key, std::vector<int32_t> known = {})
      : key(own_key), values(std::move(known)) {}

  /// That of the op's case; empty if the word is read in another way, or leaves the result alone.
  std::string_view key;
  /// Those whose meaning is known; empty for all.
  std::vector<int32_t> values;
};

/// In ggml's order, for an op that we have. Any later word must be zero.
const std::vector<Word>& words_of(std::string_view op);

/// Why our op of this name may not stand for the node; empty if it does.
std::string unknown_part(std::string_view op, const OpParams& words, size_t operands);

/// Whether a product lets a backend compute as it would with bf16 weights. The other precisions
/// allow nothing coarser than a backend's usual arithmetic.
bool allows_bf16(std::string_view op, const OpParams& words);

}  // namespace test_ops::ggml
