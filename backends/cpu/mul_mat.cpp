#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "backends/cpu/kernels.hpp"

namespace test_ops::kernels {
namespace {

template <Format F>
void widen_floats(const Operand& operand, const uint8_t* row, std::span<float> values) {
  for (size_t i = 0; i < values.size(); ++i) values[i] = read_float(F, row + i * operand.element);
}

void store_product(const MulMatCall& call, int64_t batch, int64_t column, int64_t row,
                   float product) {
  float total = product;
  for (int repeat = 1; repeat < call.repeats; ++repeat) total += product;
  call.out[(batch * call.n + column) * call.m + row] = total;
}

void multiply_floats(const MulMatCall& call, int64_t batch, std::span<const float> x) {
  std::vector<float> w(call.k);
  for (int64_t i = 0; i < call.m; ++i) {
    widen_row(call.weights, call.weight_row(batch, i), w);
    for (int64_t j = 0; j < call.n; ++j)
      store_product(call, batch, j, i, dot_floats(w.data(), &x[j * call.k], call.k));
  }
}

void multiply_packed(const MulMatCall& call, int64_t batch, std::span<const float> x) {
  const int64_t chunks = call.k / chunk_size;
  std::vector<ActivationBlock> blocks(call.n * chunks);
  for (size_t i = 0; i < blocks.size(); ++i)
    blocks[i] = quantize_block(x.subspan(i * chunk_size, chunk_size));
  std::vector<Chunk> w(chunks);
  for (int64_t i = 0; i < call.m; ++i) {
    unpack_row(call.weights.format, call.weight_row(batch, i), w);
    for (int64_t j = 0; j < call.n; ++j) {
      float sum = 0;
      for (int64_t chunk = 0; chunk < chunks; ++chunk)
        sum += dot_chunk(w[chunk], blocks[j * chunks + chunk]);
      store_product(call, batch, j, i, sum);
    }
  }
}

}  // namespace

float dot_floats(const float* w, const float* x, int64_t length) {
  std::array<float, 8> lanes{};
  int64_t i = 0;
  for (; i + 8 <= length; i += 8) {
    for (int lane = 0; lane < 8; ++lane) lanes[lane] += w[i + lane] * x[i + lane];
  }
  for (; i < length; ++i) lanes[0] += w[i] * x[i];
  return std::accumulate(lanes.begin(), lanes.end(), 0.0F);
}

void unpack_row(Format format, const uint8_t* row, std::span<Chunk> chunks) {
  with_packed_format(format, [&](auto packed) {
    for (uint32_t i = 0; i < chunks.size(); ++i)
      chunks[i] = unpack<decltype(packed)::value>(row, i);
  });
}

void widen_row(const Operand& operand, const uint8_t* row, std::span<float> values) {
  if (operand.format == Format::f32) return widen_floats<Format::f32>(operand, row, values);
  if (operand.format == Format::f16) return widen_floats<Format::f16>(operand, row, values);
  if (operand.format == Format::bf16) return widen_floats<Format::bf16>(operand, row, values);
  std::vector<Chunk> chunks(values.size() / chunk_size);
  unpack_row(operand.format, row, chunks);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = chunks[i / chunk_size].weight(static_cast<int>(i % chunk_size));
}

ActivationBlock quantize_block(std::span<const float> values) {
  ActivationBlock block{};
  for (int i = 0; i < chunk_size; ++i) {
    block.step = std::max(block.step, std::abs(values[i]));
    block.sum[i / 16] += values[i];
  }
  block.step /= 127;
  if (block.step == 0) return block;
  std::array<int8_t, chunk_size> codes{};
  // Adding 1.5 * 2^23 leaves the nearest integer in the low bits.
  for (int i = 0; i < chunk_size; ++i)
    codes[i] = static_cast<int8_t>(std::bit_cast<int32_t>(values[i] / block.step + 0x1.8p23F));
  std::memcpy(block.codes, codes.data(), codes.size());
  return block;
}

int dot_codes(const Chunk& weights, const ActivationBlock& x, int half) {
  const auto* a = reinterpret_cast<const char*>(weights.codes) + 16 * half;
  const auto* b = reinterpret_cast<const char*>(x.codes) + 16 * half;
  int sum = 0;
  for (int i = 0; i < 16; ++i) sum += static_cast<int8_t>(a[i]) * static_cast<int8_t>(b[i]);
  return sum;
}

float dot_chunk(const Chunk& weights, const ActivationBlock& x) {
  float result = 0;
  for (int half = 0; half < 2; ++half) {
    result += weights.scale[half] * x.step * static_cast<float>(dot_codes(weights, x, half)) +
              weights.offset[half] * x.sum[half];
  }
  return result;
}

void compute(const MulMatCall& call) {
  std::vector<float> x(call.n * call.k);
  for (int64_t batch = 0; batch < call.all_batches(); ++batch) {
    for (int64_t j = 0; j < call.n; ++j) {
      widen_row(call.activations, call.column(batch, j), std::span(x).subspan(j * call.k, call.k));
    }
    if (is_quantized(call.weights.format) && !call.f32_only) {
      multiply_packed(call, batch, x);
    } else {
      multiply_floats(call, batch, x);
    }
  }
}

}  // namespace test_ops::kernels
