#pragma once

#include <span>

#include "backends/ggml/peer/wire.hpp"
#include "backends/ggml/watch/hooks/program_ggml.hpp"

namespace test_ops::ggml::peer {

const Orders& orders();

/// The next bytes of those that follow the orders.
void receive(std::span<std::byte> bytes);

int64_t printed_so_far();

void answer(Part part, std::span<const std::byte> bytes, int64_t printed = 0);

/// Calls ggml's own function, whose parameters must have just the types of these arguments.
template <typename Result, typename... Arguments>
Result call_ggml(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(watch::original_function(name))(arguments...);
}

}  // namespace test_ops::ggml::peer
