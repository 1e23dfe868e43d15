// Repacked and split weights cannot be read back, so they are found where they were set from.
#pragma once

#include <span>

#include "tools/watch/preload/program_ggml.hpp"

namespace test_ops::watch {

bool is_on_host(const Tensor* tensor);
/// The name of its buffer type, if that repacks or splits it; otherwise empty.
std::string special_buffer_of(const Tensor* tensor);
/// Whether its memory may hold other bytes than it was set to.
bool may_be_rearranged(const Tensor* tensor);

/// Notes the file that the bytes are mapped from, or else copies them to a temporary one.
void remember_weights(const Tensor* tensor, std::span<const std::byte> bytes, size_t offset);
/// Returns false if they were not remembered.
bool recall_weights(const Tensor* tensor, std::span<std::byte> room, size_t offset);

}  // namespace test_ops::watch
