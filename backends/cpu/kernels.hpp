#pragma once

#include <span>
#include <vector>

#include "cuda/shared_with_cpu/calls.hpp"
#include "cuda/shared_with_cpu/unpack.hpp"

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
void compute(const RopeCall& call);
void compute(const AttentionCall& call);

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

struct AttentionSteps {
  QueryCoordinates (*locate)(const AttentionCall&, int64_t row) =
      [](const AttentionCall& call, int64_t row) { return call.locate(row); };
  RunningSoftMax start{};
  float (*logit)(const AttentionCall&, const QueryCoordinates&, int64_t key,
                 float dot) = [](const AttentionCall& call, const QueryCoordinates& at, int64_t key,
                                 float dot) { return call.logit(at, key, dot); };
  void (*after_key)(std::span<float> sums) = [](std::span<float> /*sums*/) {};
  float (*finish)(RunningSoftMax&, float sink) = [](RunningSoftMax& soft_max, float sink) {
    return soft_max.finish(sink);
  };
};
void attend(const AttentionCall& call, const AttentionSteps& steps);

}  // namespace test_ops::kernels
