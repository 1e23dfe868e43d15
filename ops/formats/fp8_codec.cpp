#include "ops/formats/fp8_codec.hpp"

#include <algorithm>

#include "ops/formats/fp8_format.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

class Fp8Codec final : public Codec {
 public:
  explicit Fp8Codec(const Fp8Format& format) : format_(format) {}

  void decode(const std::byte* blocks, std::span<float> values) const override {
    for (; !values.empty(); values = values.subspan(block_size), blocks += block_bytes) {
      const auto scale = load<float>(blocks + block_size);
      for (int i = 0; i < block_size; ++i) values[i] = scale * format_.value_of(blocks[i]);
    }
  }

  void encode(std::span<const float> values, std::byte* blocks) const override {
    for (; !values.empty(); values = values.subspan(block_size), blocks += block_bytes) {
      const auto [least, most] = std::ranges::minmax(values.first(block_size));
      const float scale = std::max(most, -least) / format_.largest();
      for (int i = 0; i < block_size; ++i)
        blocks[i] = format_.code_of(scale > 0 ? values[i] / scale : 0);
      store(blocks + block_size, scale);
    }
  }

  /// E5M2 holds no odd integer above this.
  int largest_level() const override { return 7; }

  void write_exact(Stream& stream, int exponent, std::byte* block) const override {
    for (int i = 0; i < block_size; ++i)
      block[i] =
          format_.code_of(static_cast<float>(stream.between(-largest_level(), largest_level())));
    store(block + block_size, power_of_two(exponent));
  }

 private:
  static constexpr int block_size = 128;
  static constexpr int block_bytes = block_size + sizeof(float);

  const Fp8Format& format_;
};

class E4m3Codec final : public Codec {
 public:
  void decode(const std::byte* codes, std::span<float> values) const override {
    for (size_t i = 0; i < values.size(); ++i) values[i] = format_.value_of(codes[i]);
  }

  void encode(std::span<const float> values, std::byte* codes) const override {
    for (size_t i = 0; i < values.size(); ++i) codes[i] = format_.code_of(values[i]);
  }

 private:
  const Fp8Format& format_ = e4m3_format();
};

}  // namespace

void add_fp8_codecs(Codecs& codecs) {
  codecs.add(type_named("fp8_e4m3"), std::make_shared<Fp8Codec>(e4m3_format()));
  codecs.add(type_named("fp8_e5m2"), std::make_shared<Fp8Codec>(e5m2_format()));
}

void add_f8_codec(Codecs& codecs) {
  codecs.add(type_named("f8_e4m3"), std::make_shared<E4m3Codec>());
}

}  // namespace test_ops
