#include "backends/ggml/library/borrowed_codec.hpp"

#include <algorithm>
#include <cmath>

#include "ops/formats/fp8_codec.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops::ggml {
namespace {

/// For a type that we know nothing of, the library also encodes.
class LibraryCodec : public Codec {
 public:
  LibraryCodec(const Library& library, Library::KnownType type)
      : library_(library), known_(std::move(type)) {}

  void decode(const std::byte* blocks, std::span<float> values) const override {
    known_.traits->to_float(blocks, values.data(), std::ssize(values));
  }

  void encode(std::span<const float> values, std::byte* blocks) const override {
    const std::vector<float> importance(values.size(), 1);
    library_.quantize_chunk(known_.id, values.data(), blocks, 0, 1, std::ssize(values),
                            importance.data());
  }

  bool borrowed() const override { return true; }

 protected:
  const Type& type() const { return known_.type; }

 private:
  const Library& library_;
  Library::KnownType known_;
};

/// Any bits make a valid codebook block, so the library's encoders, which take seconds to set up
/// and are slow after that, are not needed. Only the size of the values asked for is kept.
class CodebookCodec final : public LibraryCodec {
 public:
  CodebookCodec(const Library& library, const Library::KnownType& type, int largest_level)
      : LibraryCodec(library, type), largest_level_(largest_level) {}

  void encode(std::span<const float> values, std::byte* blocks) const override {
    for (size_t start = 0; start < values.size();
         start += type().block_size, blocks += type().block_bytes) {
      const auto block = values.subspan(start, type().block_size);
      Stream stream(
          stream_key(0, {reinterpret_cast<const char*>(block.data()), block.size_bytes()}), 0, 0);
      stream.fill_bytes({blocks, static_cast<size_t>(type().block_bytes)});
      float largest = 0;
      for (const float value : block) largest = std::max(largest, std::abs(value));
      store_scale(largest * eighths / static_cast<float>(largest_level_), blocks);
    }
  }

  int largest_level() const override { return largest_level_; }

  void write_exact(Stream& stream, int exponent, std::byte* block) const override {
    stream.fill_bytes({block, static_cast<size_t>(type().block_bytes)});
    store_scale(stream.sign() * eighths * power_of_two(exponent), block);
  }

  /// CUDA multiplies iq1_s codes of 0 to 2, and takes the rest as an offset of each 32 weights.
  bool has_offsets() const override { return type().name == "iq1_s"; }

  void decode_offsets(const std::byte* blocks, std::span<float> offsets) const override {
    for (size_t group = 0; group < offsets.size(); ++group) {
      const std::byte* block = blocks + group / 16 * type().block_bytes;
      const auto fields = load<uint16_t>(block + 34 + group % 16 / 2 * 2);
      const float scale =
          from_f16(load<uint16_t>(block)) * static_cast<float>(2 * (fields >> 12 & 7) + 1);
      offsets[group] = scale * ((fields & 0x8000) != 0 ? -1.125F : -0.875F);
    }
  }

 private:
  /// Weights are whole multiples of an eighth of the block's scale.
  static constexpr float eighths = 8;

  void store_scale(float scale, std::byte* block) const {
    const uint16_t bits = to_f16(scale);
    if (type().name != "iq1_m") return store(block, bits);
    // iq1_m keeps its scale in the top nibbles of its last four 16-bit words.
    for (int i = 0; i < 4; ++i) {
      std::byte& top = block[49 + 2 * i];
      top = (top & std::byte{15}) | static_cast<std::byte>((bits >> 4 * i & 15) << 4);
    }
  }

  int largest_level_;
};

/// Types that exist only as rounded activations are no weights, even if they can be decoded.
bool is_for_weights(const Type& type) {
  return !type.integer() && type.name != "f64" && type.name != "q8_1" && type.name != "q8_K";
}

}  // namespace

std::shared_ptr<const Codec> borrow_codec(const Library& library, const Library::KnownType& type) {
  // The largest sub-scale times the largest codebook entry, in eighths.
  static const std::map<std::string, int> largest_levels = {
      {"iq1_s", 15 * 9},  {"iq1_m", 15 * 9},        {"iq2_xxs", 31 * 43},  {"iq2_xs", 31 * 43},
      {"iq2_s", 31 * 43}, {"iq3_xxs", 31 * 62 * 2}, {"iq3_s", 31 * 15 * 8}};
  const auto codebook = largest_levels.find(type.type.name);
  if (codebook == largest_levels.end()) return std::make_shared<LibraryCodec>(library, type);
  return std::make_shared<CodebookCodec>(library, type, codebook->second);
}

void lend_codecs(const Library& library, Codecs& codecs) {
  for (const Library::KnownType& known : library.types()) {
    const Type& type = known.type;
    if (type == type_named("f8_e4m3")) add_f8_codec(codecs);
    // The error models work on whole groups.
    const bool fits_models = !type.quantized() || type.block_size % group_size == 0;
    if (is_for_weights(type) && fits_models && known.traits->to_float != nullptr)
      codecs.add(type, borrow_codec(library, known));
  }
}

std::vector<std::string> types_without_codec(const Library& library) {
  Codecs codecs;
  lend_codecs(library, codecs);
  std::vector<std::string> names;
  for (const Library::KnownType& known : library.types()) {
    if (is_for_weights(known.type) && !codecs.has(known.type)) names.push_back(known.type.name);
  }
  return names;
}

}  // namespace test_ops::ggml
