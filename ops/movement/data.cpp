// The input data of the ops that move values. Stored seeds depend on every draw here, and on their
// order.
#include <bit>
#include <cmath>
#include <set>

#include "ops/data/row_draws.hpp"
#include "ops/formats/fp8_format.hpp"
#include "ops/movement/movement.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

void store_integer(const Tensor& tensor, int64_t row, int64_t lane, int64_t value) {
  // Its low bytes come first.
  std::memcpy(tensor.row(row) + lane * tensor.strides[0], &value, tensor.type.block_bytes);
}

/// On exact data each names its position. Most others have more bits than a float holds.
void draw_integers(const Sample& sample, const Tensor& tensor, Stream& stream) {
  int64_t position = stream.below(1000);
  for (int64_t row = 0; row < tensor.rows(); ++row) {
    for (int64_t lane = 0; lane < tensor.shape[0]; ++lane)
      store_integer(
          tensor, row, lane,
          sample.draw.profile == Profile::exact ? ++position : static_cast<int32_t>(stream.word()));
  }
}

void draw_exact_blocks(const Codec& codec, const Tensor& tensor, Stream& stream) {
  for (int64_t row = 0; row < tensor.rows(); ++row) {
    for (int64_t block = 0; block < tensor.shape[0] / tensor.type.block_size; ++block)
      codec.write_exact(stream, static_cast<int>(stream.between(-6, 0)),
                        tensor.row(row) + block * tensor.strides[0]);
  }
}

/// Blocks differ in size, so that a neighbour's scale shows. All scales stay normal numbers in f16.
void shape_blocks(Stream& stream, Profile profile, int64_t block_size, std::span<float> row) {
  if (profile == Profile::uniform) return;
  for (size_t start = 0; start < row.size(); start += block_size) {
    const std::span<float> block =
        row.subspan(start, std::min<size_t>(block_size, row.size() - start));
    const int64_t style = profile == Profile::exact ? 0 : stream.below(5);
    if (style == 1) rescale(block, 0);
    if (style == 2) rescale(block, 0.5F, stream.sign());
    if (style == 3) block[edge_biased_lane(stream, std::ssize(block))] = 4 * stream.sign();
    rescale(block, power_of_two(stream.between(0, 3)));
  }
}

/// The next of a run of values that all differ, as far as the type has so many.
float value_of_position(const Type& type, uint32_t& position) {
  for (;;) {
    // An odd step visits every pattern of bits before it repeats one.
    const auto bits = static_cast<uint16_t>(++position * 40503);
    const float value = type.name == "f16"    ? from_f16(bits)
                        : type.name == "bf16" ? from_bf16(bits)
                        : type.minifloat()    ? e4m3_format().value_of(static_cast<std::byte>(bits))
                                              : static_cast<float>(position % (1 << 24));
    if (std::isnormal(value)) return value;
  }
}

/// Ties between two numbers of a narrower format, their neighbours, and the ends of the ranges.
float hard_to_convert(Stream& stream, const Type& destination) {
  if (destination.integer())
    return stream.sign() *
           stream.pick(std::vector{0.0F, 0.5F, 0.99999994F, 1.5F, 2.5F, 8388607.5F, 2147483520.0F});
  if (stream.one_in(8))
    return stream.sign() * stream.pick(std::vector{0.0F, 0x1p-25F, 0x1.8p-24F, 0x1p-14F, 65504.0F,
                                                   65519.996F, 65520.0F, 3.4e38F, INFINITY});
  const bool is_mini = destination.minifloat();
  const uint32_t half_step = is_mini ? 0x80000 : destination.name == "bf16" ? 0x8000 : 0x1000;
  const float size =
      stream.sign() * power_of_two(stream.between(is_mini ? -11 : -25, is_mini ? 9 : 16));
  const uint32_t bits =
      std::bit_cast<uint32_t>(size) | (stream.word() & 0x7FFFFF & -(2 * half_step));
  return std::bit_cast<float>(static_cast<uint32_t>(bits + half_step + stream.between(-1, 1)));
}

}  // namespace

void draw_moved_values(const Sample& sample, uint16_t input, const Type& destination) {
  const Tensor& tensor = sample.input(input);
  const Type& source = tensor.type;
  const Profile profile = sample.draw.profile;
  Stream stream = sample.stream(input);
  if (source.integer()) return draw_integers(sample, tensor, stream);
  if (profile == Profile::exact && source.quantized() &&
      sample.codecs.of(source).largest_level() > 0)
    return draw_exact_blocks(sample.codecs.of(source), tensor, stream);

  const int64_t block_size = std::max(source.block_size, destination.block_size);
  uint32_t position = stream.word() % (1 << 16);
  sample.fill_rows(input, stream, [&](int64_t /*row*/, std::span<float> values) {
    if (block_size > 1) return shape_blocks(stream, profile, block_size, values);
    for (float& value : values) {
      if (profile == Profile::exact) {
        value = value_of_position(source == Type{} ? destination : source, position);
      } else if (profile == Profile::uniform || profile == Profile::model) {
        value *= 150;
      } else {
        value = hard_to_convert(stream, source.minifloat() ? source : destination);
      }
    }
  });
}

void draw_row_numbers(const Sample& sample, uint16_t input, int64_t rows, bool distinct) {
  const Tensor& tensor = sample.input(input);
  Stream stream = sample.stream(input);
  for (int64_t list = 0; list < tensor.rows(); ++list) {
    std::set<int64_t> taken;
    // The last row needs the most bits, so each list has it.
    const int64_t place_of_last = stream.below(tensor.shape[0]);
    if (distinct) taken.insert(rows - 1);
    for (int64_t i = 0; i < tensor.shape[0]; ++i) {
      int64_t number = rows - 1;
      if (i != place_of_last) {
        number = sample.draw.profile == Profile::hard && !distinct ? edge_biased_lane(stream, rows)
                                                                   : stream.below(rows);
        while (distinct && !taken.insert(number).second) number = stream.below(rows);
      }
      store_integer(tensor, list, i, number);
    }
  }
}

void draw_picks(const Sample& sample, uint16_t input, int64_t rows) {
  const Tensor& tensor = sample.input(input);
  draw_row_numbers(sample, input, rows, false);
  Stream stream = sample.second_stream(input);
  for (int64_t list = 0; list < tensor.rows(); ++list) {
    // The first stays, so that each list names something.
    for (int64_t i = 1; i < tensor.shape[0]; ++i) {
      if (stream.one_in(8)) store_integer(tensor, list, i, stream.one_in(2) ? -1 : rows);
    }
  }
}

}  // namespace test_ops
