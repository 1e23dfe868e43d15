#include "ops/formats/codec.hpp"

#include <algorithm>

#include "ops/formats/block_codec.hpp"
#include "ops/formats/f16_codec.hpp"
#include "ops/tensor/half.hpp"
#include "seeds/vectorized.hpp"

namespace test_ops {
namespace {

float unchanged(float value) {
  return value;
}

template <typename Stored, float (*Widen)(Stored), Stored (*Narrow)(float)>
class FloatCodec final : public Codec {
 public:
  void decode(const std::byte* blocks, std::span<float> values) const override {
    widen(blocks, values);
  }
  void encode(std::span<const float> values, std::byte* blocks) const override {
    narrow(values, blocks);
  }

 private:
  TEST_OPS_VECTORIZED static void widen(const std::byte* blocks, std::span<float> values) {
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = Widen(load<Stored>(blocks + i * sizeof(Stored)));
    }
  }

  TEST_OPS_VECTORIZED static void narrow(std::span<const float> values, std::byte* blocks) {
    for (size_t i = 0; i < values.size(); ++i)
      store(blocks + i * sizeof(Stored), Narrow(values[i]));
  }
};

}  // namespace

Codecs::Codecs() {
  add(type_named("f32"), std::make_shared<FloatCodec<float, unchanged, unchanged>>());
  add(type_named("f16"), std::make_shared<F16Codec>());
  add(type_named("bf16"), std::make_shared<FloatCodec<uint16_t, from_bf16, to_bf16>>());
  for (const BlockFormat& format : block_formats()) {
    add(type_named(format.name), std::make_shared<BlockCodec>(format));
  }
}

void Codecs::add(const Type& type, std::shared_ptr<const Codec> codec) {
  if (has(type)) return;
  types_.push_back(type);
  codecs_.push_back(std::move(codec));
}

size_t Codecs::position(const Type& type) const {
  // This runs for every row, and sizes are quicker to tell apart than names.
  const auto same = [&](const Type& other) {
    return other.block_bytes == type.block_bytes && other.name == type.name;
  };
  return std::ranges::find_if(types_, same) - types_.begin();
}

void Codecs::read_row(const Tensor& tensor, int64_t row, std::span<float> values) const {
  const Codec& codec = of(tensor.type);
  const std::byte* start = tensor.row(row);
  if (tensor.strides[0] == tensor.type.block_bytes) return codec.decode(start, values);
  for (size_t i = 0; i < values.size(); ++i) {
    codec.decode(start + i * tensor.strides[0], values.subspan(i, 1));
  }
}

void Codecs::write_row(const Tensor& tensor, int64_t row, std::span<const float> values) const {
  const Codec& codec = of(tensor.type);
  std::byte* start = tensor.row(row);
  if (tensor.strides[0] == tensor.type.block_bytes) return codec.encode(values, start);
  for (size_t i = 0; i < values.size(); ++i) {
    codec.encode(values.subspan(i, 1), start + i * tensor.strides[0]);
  }
}

}  // namespace test_ops
