#include "reference/values.hpp"

#include <algorithm>
#include "ops/formats/fp8_format.hpp"
#include "seeds/vectorized.hpp"

namespace test_ops {
namespace {

template <typename Stored>
void read_numbers(const Tensor& tensor, int64_t row, std::span<double> values) {
  const std::byte* start = tensor.row(row);
  const int64_t stride = tensor.strides[0];
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = static_cast<double>(load<Stored>(start + i * stride));
}

TEST_OPS_VECTORIZED void widen(const std::byte* __restrict floats, std::span<double> values) {
  for (size_t i = 0; i < values.size(); ++i) values[i] = load<float>(floats + i * sizeof(float));
}

template <typename Stored>
void write_integers(const Tensor& tensor, int64_t row, std::span<const double> values) {
  for (size_t i = 0; i < values.size(); ++i)
    store(tensor.row(row) + i * tensor.strides[0], static_cast<Stored>(values[i]));
}

TEST_OPS_VECTORIZED bool are_within(double largest, std::span<const double> values) {
  uint64_t outside = 0;
  for (const double value : values) outside |= std::abs(value) <= largest ? 0 : 1;
  return outside == 0;
}

TEST_OPS_VECTORIZED void round_all(FloatFormat format, std::span<double> values) {
  for (double& value : values) value = format.nearest(value);
}

}  // namespace

void read_values(const Codecs& codecs, const Tensor& tensor, int64_t row,
                 std::span<double> values) {
  const std::string_view type = tensor.type.name;
  if (type == "f32" && tensor.strides[0] == sizeof(float)) return widen(tensor.row(row), values);
  if (type == "f32") return read_numbers<float>(tensor, row, values);
  if (type == "i8") return read_numbers<int8_t>(tensor, row, values);
  if (type == "i16") return read_numbers<int16_t>(tensor, row, values);
  if (type == "i32") return read_numbers<int32_t>(tensor, row, values);
  if (type == "i64") return read_numbers<int64_t>(tensor, row, values);
  thread_local std::vector<float> floats;
  floats.resize(values.size());
  codecs.read_row(tensor, row, floats);
  widen(std::as_bytes(std::span(floats)).data(), values);
}

void read_elements(const Codecs& codecs, const Tensor& tensor, int64_t first,
                   std::span<double> values) {
  // A dense tensor is one long row, however short its own rows are.
  if (tensor.is_dense() && std::string_view(tensor.type.name) == "f32")
    return widen(tensor.data + first * sizeof(float), values);
  const int64_t length = tensor.shape[0];
  while (!values.empty()) {
    const int64_t lane = first % length;
    const int64_t count = std::min(length - lane, std::ssize(values));
    if (count == length) {
      read_values(codecs, tensor, first / length, values.first(count));
    } else {
      const Tensor piece{{tensor.type, {count, 1, 1, 1}, tensor.strides},
                         tensor.row(first / length) + lane * tensor.strides[0]};
      read_values(codecs, piece, 0, values.first(count));
    }
    first += count;
    values = values.subspan(count);
  }
}

Values read_outputs(const std::vector<Tensor>& outputs, const Codecs& codecs) {
  Values values;
  for (const Tensor& tensor : outputs) {
    values.resize(values.size() + tensor.elements());
    read_elements(codecs, tensor, 0, std::span(values).last(tensor.elements()));
  }
  return values;
}

void write_values(const Codecs& codecs, const Tensor& tensor, int64_t row,
                  std::span<const double> values) {
  if (tensor.type.name == "i8") return write_integers<int8_t>(tensor, row, values);
  if (tensor.type.name == "i16") return write_integers<int16_t>(tensor, row, values);
  if (tensor.type.name == "i32") return write_integers<int32_t>(tensor, row, values);
  if (tensor.type.name == "i64") return write_integers<int64_t>(tensor, row, values);
  std::vector<float> floats(values.begin(), values.end());
  if (tensor.type.quantized())
    return quantize(codecs, tensor.type, std::move(floats), tensor.row(row));
  codecs.write_row(tensor, row, floats);
}

void quantize(const Codecs& codecs, const Type& type, std::vector<float> values,
              std::byte* blocks) {
  // A codec scales a block by its largest size. With one bit a value that is as bad as no output at
  // all, and the mean size is best.
  const bool signs_only = 8 * type.block_bytes < 3 * type.block_size / 2;
  for (size_t start = 0; signs_only && start < values.size(); start += type.block_size) {
    const std::span<float> block = std::span(values).subspan(start, type.block_size);
    float total = 0;
    for (const float value : block) total += std::abs(value);
    for (float& value : block)
      value = std::copysign(total / static_cast<float>(block.size()), value);
  }
  codecs.of(type).encode(values, blocks);
}

bool are_alike(std::span<const double> ones, std::span<const double> others) {
  return std::ranges::equal(ones, others, [](double one, double other) {
    return one == other || std::abs(one - other) / (1 + std::abs(one)) < 1e-10 ||
           (std::isnan(one) && std::isnan(other));
  });
}

StoredValue::StoredValue(const Type& type)
    : format_(std::string_view(type.name) == "f16"    ? f16_format
              : std::string_view(type.name) == "bf16" ? bf16_format
                                                      : f32_format),
      integer_(type.integer()),
      minifloat_(type.minifloat()) {}

double StoredValue::nearest_e4m3(double value) {
  return std::isnan(value) ? value : e4m3_format().value_of(e4m3_format().code_of(value));
}

void StoredValue::apply_to(std::span<double> values) const {
  if (!integer_ && format_ != f32_format) return round_all(format_, values);
  if (integer_ || minifloat_ || !are_within(format_.largest(), values))
    std::ranges::transform(values, values.begin(), *this);
}

}  // namespace test_ops
