#include "backends/ggml/nodes/op_params.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "backends/ggml/library/api.hpp"
#include "ops/composite/node_forms.hpp"

namespace test_ops::ggml {
namespace {

using Words = std::vector<Word>;

constexpr int32_t precision_bf16 = 15;
constexpr size_t accumulator_word = 0;
constexpr size_t activations_word = 3;

std::map<std::string_view, Words> listed_words() {
  // Unset, f32, bf16, f16, 8 bits and 4 bits.
  const std::vector<int32_t> precisions = {0, precision_f32, precision_bf16, 20, 30, 40};
  const Word any("");
  const Word zero("", {0});
  const Word precision("", precisions);
  const Word hadamard_hint("", {0, 1});
  std::map<std::string_view, Words> words = {
      {"MUL_MAT", Words{{"prec", precisions}, hadamard_hint, zero, precision}},
      {"MUL_MAT_ID", Words{precision, zero, zero, precision}},
      {"FLASH_ATTN_EXT", Words{"scale", "max_bias", "logit_softcap", {"prec", precisions}}},
      {"SOFT_MAX", Words{"scale", "max_bias"}},
      // Words 11 to 14 are the sections.
      {"ROPE", Words{zero, "n_dims", "mode", zero, "n_ctx_orig", "freq_base", "fs", "ef", "af",
                     "beta_fast", "beta_slow", any, any, any, any, "n_offs"}},
      {"RMS_NORM", Words{"eps"}},
      {"NORM", Words{"eps"}},
      {"L2_NORM", Words{"eps"}},
      {"GROUP_NORM", Words{"num_groups", "eps"}},
      {"SCALE", Words{"scale", "bias"}},
      {"CLAMP", Words{"min", "max"}},
      {"LEAKY_RELU", Words{"negative_slope"}},
      {"SWIGLU_OAI", Words{any, zero, "alpha", "limit"}},
      {"CONCAT", Words{"dim"}},
      {"ARGSORT", Words{"order"}},
      {"IM2COL", Words{"s0", "s1", "p0", "p1", "d0", "d1", "is_2D"}},
      {"CONV_2D", Words{"stride0", "stride1", "padding0", "padding1", "dilation0", "dilation1"}},
      {"CONV_TRANSPOSE_1D", Words{"s0", zero, {"", {1}}}},
      {"CONV_TRANSPOSE_2D", Words{"stride"}},
      {"POOL_1D", Words{"pool_type", "k0", "s0", "p0"}},
      {"POOL_2D", Words{"pool_type", "k0", "k1", "s0", "s1", "p0", "p1"}},
      {"UPSCALE", Words{"mode"}},
      {"PAD", Words{"lp0", "rp0", "lp1", "rp1", "lp2", "rp2", "lp3", "rp3", "circular"}},
      {"PAD_REFLECT_1D", Words{"pad_0", "pad_1"}},
      {"ROLL", Words{"shift0", "shift1", "shift3", "shift4"}},
      {"TRI", Words{"tri_type"}},
      {"DIAG_MASK_INF", Words{"n_past"}},
      {"FILL", Words{"c"}},
      {"TIMESTEP_EMBEDDING", Words{"dim", "max_period"}},
      {"SSM_SCAN", Words{"K"}},
      {"GATED_DELTA_NET", Words{"K"}}};
  for (const char* op : {"ADD", "ADD_ID", "SUB", "MUL", "DIV", "SQR", "SQRT", "LOG", "SIN", "COS"})
    words[op] = {};
  return words;
}

}  // namespace

const std::vector<Word>& words_of(std::string_view op) {
  static const std::map<std::string_view, Words> listed = listed_words();
  // A GLU and a unary op have their own number first.
  static const Words of_glu = {"", "swapped"};
  static const Words of_unary = {""};
  static const Words none;
  if (const auto own = listed.find(op); own != listed.end()) return own->second;
  if (op.find("GLU") != std::string_view::npos) return of_glu;
  return op_named(op).family == Family::elementwise ? of_unary : none;
}

std::string unknown_part(std::string_view op, const OpParams& words, size_t operands) {
  const auto form = node_forms().find(in_small_letters(op));
  if (form != node_forms().end() && operands > form->second.operands.size())
    return fmt::format("test-ops does not know its operand src[{}]", operands - 1);
  const Words& known = words_of(op);
  for (size_t i = 0; i < words.size(); ++i) {
    if (i < known.size()
            ? !known[i].values.empty() && std::ranges::count(known[i].values, words[i]) == 0
            : words[i] != 0)
      return fmt::format("test-ops does not know what its op_params[{}] asks for", i);
  }
  return {};
}

bool allows_bf16(std::string_view op, const OpParams& words) {
  return op.starts_with("MUL_MAT") &&
         (words[accumulator_word] == precision_bf16 || words[activations_word] == precision_bf16);
}

}  // namespace test_ops::ggml
