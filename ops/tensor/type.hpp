#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace test_ops {

/// An element type, under ggml's name for it. Plain numbers are blocks of one.
struct Type {
  std::string name = "f32";
  int64_t block_size = 1;
  int64_t block_bytes = 4;

  bool quantized() const { return block_size > 1; }
  bool integer() const { return block_size == 1 && name.starts_with('i'); }
  /// A float of 8 bits that has no scale.
  bool minifloat() const { return block_bytes == 1 && block_size == 1 && !integer(); }
  int64_t bytes(int64_t elements) const { return elements / block_size * block_bytes; }
  bool operator==(const Type&) const = default;
};

/// Rounds a length up.
inline int64_t whole_blocks(const Type& type, int64_t length) {
  return (length + type.block_size - 1) / type.block_size * type.block_size;
}

using Types = std::vector<Type>;

/// Every type that parses without a ggml library, whether or not we have a codec for it.
const Types& known_types();

/// Throws std::invalid_argument, with the near miss.
const Type& type_named(std::string_view name, const Types& types = known_types());

}  // namespace test_ops
