// MUL_MAT kernels that decode, round or add wrongly.

#include <algorithm>
#include <cmath>

#include "backends/faulty/fault.hpp"
#include "backends/faulty/for_each_output.hpp"
#include "ops/tensor/half.hpp"

namespace test_ops {
namespace {

using kernels::ActivationBlock;
using kernels::Chunk;
using kernels::chunk_size;
using kernels::Format;

/// The steps of the 8-bit kernel. A fault replaces one.
struct PackedSteps {
  void (*unpacked)(Chunk& chunk, int64_t index) = [](Chunk& /*chunk*/, int64_t /*index*/) {};
  ActivationBlock (*quantize)(std::span<const float> x) = kernels::quantize_block;
  float (*dot)(const Chunk& w, const ActivationBlock& x) = kernels::dot_chunk;
  float (*keep_sum)(float sum) = [](float sum) { return sum; };
};

auto packed_kernel(PackedSteps steps) {
  return [steps](const kernels::MulMatCall& call) {
    std::vector<Chunk> w(call.k / chunk_size);
    for_each_output(call, [&](const uint8_t* row, std::span<const float> x) {
      kernels::unpack_row(call.weights.format, row, w);
      float sum = 0;
      for (int64_t i = 0; i < std::ssize(w); ++i) {
        steps.unpacked(w[i], i);
        sum = steps.keep_sum(
            sum + steps.dot(w[i], steps.quantize(x.subspan(i * chunk_size, chunk_size))));
      }
      return sum;
    });
  };
}

auto float_kernel(float (*add_product)(float sum, float w, float x)) {
  return [add_product](const kernels::MulMatCall& call) {
    std::vector<float> w(call.k);
    for_each_output(call, [&](const uint8_t* row, std::span<const float> x) {
      kernels::widen_row(call.weights, row, w);
      float sum = 0;
      for (size_t l = 0; l < w.size(); ++l) sum = add_product(sum, w[l], x[l]);
      return sum;
    });
  };
}

template <Format F>
bool packed_as(const kernels::MulMatCall& call) {
  return call.weights.format == F && !call.f32_only;
}

template <typename Codes>
int8_t* code_bytes(Codes& holder) {
  return reinterpret_cast<int8_t*>(holder.codes);
}

float through_f16(float value) {
  return from_f16(to_f16(value));
}

/// For an instruction that multiplies unsigned by signed bytes, the weight takes both signs.
float dot_with_moved_signs(const Chunk& w, const ActivationBlock& x) {
  int sum = 0;
  for (int i = 0; i < chunk_size; ++i) {
    const auto weight = static_cast<int8_t>(w.codes[i / 4] >> i % 4 * 8);
    const auto activation = static_cast<int8_t>(x.codes[i / 4] >> i % 4 * 8);
    sum += static_cast<int8_t>(activation < 0 ? -weight : weight) * std::abs(activation);
  }
  return w.scale[0] * x.step * static_cast<float>(sum);
}

/// Keeps the activations' codes in floats, so the 0 / 0 of an all-zero block stays a NaN.
void multiply_by_float_codes(const kernels::MulMatCall& call) {
  std::vector<float> w(call.k);
  for_each_output(call, [&](const uint8_t* row, std::span<const float> x) {
    kernels::widen_row(call.weights, row, w);
    float sum = 0;
    for (int64_t start = 0; start < call.k; start += chunk_size) {
      float step = 0;
      for (const float value : x.subspan(start, chunk_size))
        step = std::max(step, std::abs(value) / 127);
      float dot = 0;
      for (int64_t l = start; l < start + chunk_size; ++l)
        dot += w[l] * std::nearbyint(x[l] / step);
      sum += step * dot;
    }
    return sum;
  });
}

void add_format_faults(FaultList<kernels::MulMatCall>& list) {
  list.add("table-entry", "block format", "one entry of the iq4_xs table is off by one",
           packed_as<Format::iq4_xs>, packed_kernel({.unpacked = [](Chunk& w, int64_t /*index*/) {
             std::replace(code_bytes(w), code_bytes(w) + chunk_size, -22, -23);
           }}));
  list.add("fifth-bit", "block format",
           "the last weight of a q5_1 row's third block takes its neighbour's fifth bit",
           packed_as<Format::q5_1>, packed_kernel({.unpacked = [](Chunk& w, int64_t index) {
             if (index == 2) w.codes[7] = (w.codes[7] & ~(1U << 28)) | (w.codes[7] << 8 & 1U << 28);
           }}));
  list.add("most-negative-code", "block format",
           "negates q8_0 codes in 8 bits, which fails for -128", packed_as<Format::q8_0>,
           packed_kernel({.dot = dot_with_moved_signs}));
  list.add("neighbour-offset", "block format",
           "the last part of a q2_K block takes the offset of the one before",
           packed_as<Format::q2_K>, packed_kernel({.unpacked = [](Chunk& w, int64_t index) {
             if (index % 8 == 7) w.offset[1] = w.offset[0];
           }}));
  list.add("scale-sign", "block format", "drops the sign of a q4_1 scale", packed_as<Format::q4_1>,
           packed_kernel({.unpacked = [](Chunk& w, int64_t /*index*/) {
             w.scale[0] = w.scale[1] = std::abs(w.scale[0]);
           }}));
}

void add_range_faults(FaultList<kernels::MulMatCall>& list) {
  list.add("zero-block", "value range", "divides by the scale of an all-zero block", {"non-finite"},
           packed_as<Format::q4_0>, multiply_by_float_codes);
  list.add("saturating-pairs", "value range", "adds each four q8_0 products in saturating 16 bits",
           packed_as<Format::q8_0>,
           packed_kernel({.dot = [](const Chunk& w, const ActivationBlock& x) {
             int sum = 0;
             for (int i = 0; i < 8; ++i)
               sum += std::clamp(kernels::dot_bytes(w.codes[i], x.codes[i], 0), -32768, 32767);
             return w.scale[0] * x.step * static_cast<float>(sum);
           }}));
  list.add("block-dot-in-f16", "f16 range", "keeps half a block's integer dot product in f16",
           {"non-finite", "mismatch"}, packed_as<Format::iq4_nl>,
           packed_kernel({.dot = [](const Chunk& w, const ActivationBlock& x) {
             const auto half = [&](int index) {
               return through_f16(static_cast<float>(kernels::dot_codes(w, x, index)));
             };
             return w.scale[0] * x.step * (half(0) + half(1));
           }}));
}

void add_precision_faults(FaultList<kernels::MulMatCall>& list) {
  list.add("f16-sum-of-blocks", "lost precision", "adds q6_K blocks in f16",
           packed_as<Format::q6_K>, packed_kernel({.keep_sum = through_f16}));
  list.add("truncated-activations", "lost precision",
           "truncates activations to 8 bits in place of rounding", packed_as<Format::mxfp4>,
           packed_kernel({.quantize = [](std::span<const float> x) {
             ActivationBlock block = kernels::quantize_block(x);
             for (int i = 0; i < chunk_size && block.step > 0; ++i)
               code_bytes(block)[i] = static_cast<int8_t>(x[i] / block.step);
             return block;
           }}));
  list.add("f16-activations", "lost precision", "rounds the activations of an f32 product to f16",
           packed_as<Format::f32>,
           float_kernel([](float sum, float w, float x) { return sum + w * through_f16(x); }));
  list.add(
      "precision-ignored", "lost precision", "adds in f16 although prec=f32 was asked for",
      [](const kernels::MulMatCall& call) {
        return call.f32_only && call.weights.format == Format::f16;
      },
      float_kernel([](float sum, float w, float x) { return through_f16(sum + w * x); }));
}

}  // namespace

void add_mul_mat_arithmetic_faults(std::vector<Fault>& faults) {
  FaultList<kernels::MulMatCall> list(faults);
  add_format_faults(list);
  add_range_faults(list);
  add_precision_faults(list);
}

}  // namespace test_ops
