// What a window's values must be like for a verdict. All its nodes have been imported.
#pragma once

#include "backends/ggml/watch/wire.hpp"
#include "ops/formats/codec.hpp"

namespace test_ops::watch {

/// Whether a -inf in its result may be meant. A sampler masks tokens with the logarithm of zero,
/// and whatever follows a mask hands it on.
bool may_give_mask(const Window& window);

inline constexpr std::string_view non_finite_operand =
    "an operand already holds a NaN or an infinity";

// Both throw std::invalid_argument.

/// Returns whether an elementwise op that is not made for masked values gets a -inf.
bool check_operands_finite(const Window& window);
/// Two rows that go to one row of a cache may arrive in any order.
void require_distinct_rows(const Window& window, const Codecs& codecs);

}  // namespace test_ops::watch
