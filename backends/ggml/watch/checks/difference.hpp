// How two copies of a tensor's bytes differ.
#pragma once

#include "backends/ggml/watch/nodes.hpp"

namespace test_ops::watch {

using Bytes = std::span<const std::byte>;

/// Empty for a type that holds no real numbers.
std::vector<float> decoded(const Tensor* tensor, Bytes bytes);

/// Infinite if only one has a NaN or an infinity somewhere, and NaN if they are no real numbers.
double nmse_between(const Tensor* tensor, Bytes got, Bytes expected);

/// Such as "3 of 64 bytes, the first at offset 8"; empty if they are the same.
std::string differing_bytes(Bytes got, Bytes expected, size_t offset = 0);

}  // namespace test_ops::watch
