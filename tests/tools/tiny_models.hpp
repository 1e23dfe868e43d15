// Models of random weights that llama.cpp runs. Their tokens are the bytes.
#pragma once

#include <fmt/core.h>

#include <map>

#include "seeds/stream.hpp"
#include "tests/gguf_file.hpp"

namespace test_ops {

class TinyModel {
 public:
  static constexpr uint32_t width = 64;

  TinyModel(const std::string& architecture, std::map<std::string, uint32_t> sizes) {
    file_.set("general.architecture", architecture);
    sizes.insert({{"context_length", 512}, {"embedding_length", width}});
    for (const auto& [key, value] : sizes) file_.set(architecture + "." += key, value);
    file_.set(architecture + ".attention.layer_norm_rms_epsilon", 1e-5F);
    std::vector<std::string> tokens = {"<unk>", "<s>", "</s>"};
    std::vector<int32_t> kinds = {2, 3, 3};
    for (int byte = 0; byte < 256; ++byte) tokens.push_back(fmt::format("<0x{:02X}>", byte));
    kinds.resize(tokens.size(), 6);
    file_.set("tokenizer.ggml.model", std::string("llama"));
    file_.set("tokenizer.ggml.tokens", tokens);
    file_.set("tokenizer.ggml.token_type", kinds);
    add("token_embd.weight", {width, tokens.size(), 1}, 1);
    add("output_norm.weight", {width, 1, 1}, 1);
  }

  void add(const std::string& name, std::array<uint64_t, 3> shape, float size, float middle = 0) {
    std::vector<float> values(shape[0] * shape[1] * shape[2]);
    for (float& value : values) value = middle + size * stream_.uniform();
    file_.add_matrix(name, shape[0], values, shape[2]);
  }

  std::string bytes() const { return file_.bytes(); }

 private:
  GgufFile file_;
  Stream stream_{1, 0, 0};
};

struct TinyLlama {
  uint32_t layers = 3;
  uint32_t hidden = 96;
  /// Of which each token uses one.
  uint32_t experts = 0;
  /// These scale the second layer's values and gates.
  float value_gain = 1;
  float gate_gain = 1;

  std::string bytes() const {
    constexpr uint32_t width = TinyModel::width;
    TinyModel model("llama", {{"block_count", layers},
                              {"feed_forward_length", hidden},
                              {"expert_count", experts},
                              {"expert_used_count", std::min(experts, 1U)},
                              {"attention.head_count", 2},
                              {"attention.head_count_kv", 1}});
    const std::string kind = experts > 0 ? "_exps" : "";
    const uint64_t batches = std::max(experts, 1U);
    for (uint32_t layer = 0; layer < layers; ++layer) {
      const auto add = [&](const std::string& name, std::array<uint64_t, 3> shape, float size) {
        model.add(fmt::format("blk.{}.{}.weight", layer, name), shape, size);
      };
      for (const char* name : {"attn_norm", "ffn_norm"}) add(name, {width, 1, 1}, 1);
      for (const char* name : {"attn_q", "attn_output"}) add(name, {width, width, 1}, 0.25F);
      add("ffn_gate" + kind, {width, hidden, batches}, (layer == 1 ? gate_gain : 1) / 4);
      add("ffn_up" + kind, {width, hidden, batches}, 0.25F);
      add("attn_k", {width, width / 2, 1}, 0.25F);
      add("attn_v", {width, width / 2, 1}, (layer == 1 ? value_gain : 1) / 4);
      add("ffn_down" + kind, {hidden, width, batches}, 0.25F);
      if (experts > 0) add("ffn_gate_inp", {width, experts, 1}, 0.25F);
    }
    return model.bytes();
  }
};

/// Two recurrent layers.
inline std::string tiny_mamba() {
  constexpr uint32_t width = TinyModel::width;
  constexpr uint32_t inner = 2 * width;
  constexpr uint32_t state = 16;
  constexpr uint32_t rank = 8;
  TinyModel model("mamba", {{"block_count", 2},
                            {"feed_forward_length", 0},
                            {"attention.head_count", 0},
                            {"ssm.conv_kernel", 4},
                            {"ssm.inner_size", inner},
                            {"ssm.state_size", state},
                            {"ssm.time_step_rank", rank}});
  for (const std::string layer : {"blk.0.", "blk.1."}) {
    model.add(layer + "attn_norm.weight", {width, 1, 1}, 1);
    model.add(layer + "ssm_in.weight", {width, 2 * inner, 1}, 0.25F);
    model.add(layer + "ssm_conv1d.weight", {4, inner, 1}, 0.5F);
    model.add(layer + "ssm_x.weight", {inner, rank + 2 * state, 1}, 0.25F);
    model.add(layer + "ssm_dt.weight", {rank, inner, 1}, 0.25F);
    model.add(layer + "ssm_a", {state, inner, 1}, 0.5F, -1);
    model.add(layer + "ssm_out.weight", {inner, width, 1}, 0.25F);
    for (const char* name : {"ssm_conv1d.bias", "ssm_dt.bias", "ssm_d"})
      model.add(layer + name, {inner, 1, 1}, 0.5F);
  }
  return model.bytes();
}

}  // namespace test_ops
