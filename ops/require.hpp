#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace test_ops {

/// Checks what a user gave us. The program turns std::invalid_argument into exit status 2.
template <typename... Arguments>
void require(bool holds, fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  if (!holds) {
    throw std::invalid_argument(fmt::format(message, std::forward<Arguments>(arguments)...));
  }
}

/// Runs `action`, and puts `context` in front of any complaint about its input.
template <typename Action>
auto with_context(std::string_view context, Action&& action) {
  try {
    return action();
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", context, error.what()));
  }
}

}  // namespace test_ops
