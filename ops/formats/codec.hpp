#pragma once

#include <cstddef>

#include <memory>
#include <span>

#include "ops/tensor/layout.hpp"
#include "seeds/stream.hpp"

namespace test_ops {

/// Offsets and error statistics are kept for runs of this many values: no format has finer scales.
inline constexpr int64_t group_size = 16;

/// Converts between a type's bytes and floats. Lengths are whole blocks.
class Codec {
 public:
  virtual ~Codec() = default;

  virtual void decode(const std::byte* blocks, std::span<float> values) const = 0;
  virtual void encode(std::span<const float> values, std::byte* blocks) const = 0;

  /// Whether a kernel may see a weight as scale * unsigned code + offset.
  virtual bool has_offsets() const { return false; }
  /// The offset of each group.
  virtual void decode_offsets(const std::byte* /*blocks*/, std::span<float> /*offsets*/) const {}

  /// The largest weight of an exact block, in units of its scale; 0 if there are no exact blocks.
  virtual int largest_level() const { return 0; }
  /// Writes one block of random bits under a scale of +-2^exponent.
  virtual void write_exact(Stream& /*stream*/, int /*exponent*/, std::byte* /*block*/) const {}

  /// Whether it comes from the library under test, which the record must say.
  virtual bool borrowed() const { return false; }
};

/// Our own codecs, and any that a backend lends for types that we lack.
class Codecs {
 public:
  Codecs();

  /// Ignored for a type that already has a codec.
  void add(const Type& type, std::shared_ptr<const Codec> codec);
  bool has(const Type& type) const { return position(type) < types_.size(); }
  const Codec& of(const Type& type) const { return *codecs_.at(position(type)); }
  const Types& types() const { return types_; }

  void read_row(const Tensor& tensor, int64_t row, std::span<float> values) const;
  void write_row(const Tensor& tensor, int64_t row, std::span<const float> values) const;

 private:
  size_t position(const Type& type) const;

  Types types_;
  std::vector<std::shared_ptr<const Codec>> codecs_;
};

}  // namespace test_ops
