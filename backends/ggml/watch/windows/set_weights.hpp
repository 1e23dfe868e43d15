// Repacked and split weights cannot be read back, so they are found where they were set from.
#pragma once

#include <span>

#include "backends/ggml/watch/hooks/program_ggml.hpp"
#include "backends/ggml/watch/wire.hpp"

namespace test_ops::watch {

/// Before any other call.
void note_remote_family(const Name& family);

/// That of its buffer.
ggml::Device* device_of(const Tensor* tensor);
/// The address of its RPC server; empty if it has none.
std::string_view server_of(ggml::Device* device);
/// Whether it is a tensor-parallel device, which stands for several others. Its tensors have no
/// memory of their own, and it cannot run a graph in pieces.
bool is_tensor_parallel(ggml::Device* device);
/// Whether its `data` is an address.
bool is_on_host(const Tensor* tensor);
/// Whether it lies in a buffer that the program calls its weights.
bool is_weights(const Tensor* tensor);
/// Whether it lies in memory that an allocator hands from one node to the next.
bool is_scratch(const Tensor* tensor);
/// The name of its buffer type, if that repacks or splits it; otherwise empty.
std::string special_buffer_of(const Tensor* tensor);
/// Whether its memory may hold other bytes than it was set to.
bool may_be_rearranged(const Tensor* tensor);
/// Whether ggml can give back its values, if only as a whole.
bool can_be_read_back(const Tensor* tensor);

/// For a tensor that may be rearranged, notes the file that the bytes are mapped from, or else
/// copies them to a temporary one.
void remember_weights(const Tensor* tensor, std::span<const std::byte> bytes, size_t offset);
/// Of the tensors that these nodes write into.
void forget_weights(std::span<Tensor* const> nodes);
bool is_remembered(const Tensor* tensor);
/// Returns false if they were not remembered.
bool recall_weights(const Tensor* tensor, std::span<std::byte> room, size_t offset);

}  // namespace test_ops::watch
