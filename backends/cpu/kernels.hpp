#pragma once

#include <span>
#include <vector>

#include "cuda/calls.hpp"
#include "cuda/unpack.hpp"

// The arithmetic of the CUDA vector kernels, on the host. The steps are public so that planted
// faults can put them together wrongly.
namespace test_ops::kernels {

void compute(const MulMatCall& call);
void compute(const SoftMaxCall& call);
void compute(const CountEqualCall& call);
void compute(const RmsNormCall& call);
void compute(const ArgmaxCall& call);
void compute(const FusionCall& call);
void compute(const MulMatIdCall& call);

/// A row of any format as floats.
void widen_row(const Operand& operand, const uint8_t* row, std::span<float> values);
float dot_floats(const float* w, const float* x, int64_t length);
void unpack_row(Format format, const uint8_t* row, std::span<Chunk> chunks);
ActivationBlock quantize_block(std::span<const float> values);
int dot_codes(const Chunk& weights, const ActivationBlock& x, int half);
float dot_chunk(const Chunk& weights, const ActivationBlock& x);

/// One row's scaled and masked logits.
void read_logits(const SoftMaxCall& call, int64_t row, std::span<float> logits);
float sink_of(const SoftMaxCall& call, int64_t row);

float rms_factor(std::span<const float> row, float eps);
void scale_rows(const RmsNormCall& call, decltype(rms_factor)* factor_of);

int64_t find_peak(std::span<const float> row);
void search_rows(const ArgmaxCall& call, decltype(find_peak)* search);

using FusedOutput = float (*)(const FusionCall& call, int64_t index, float gate, float up);
void fuse(const FusionCall& call, FusedOutput output);

}  // namespace test_ops::kernels
