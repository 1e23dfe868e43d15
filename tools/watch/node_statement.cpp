#include "tools/watch/node_statement.hpp"

#include <bit>
#include <cfloat>
#include <cmath>

#include "backends/ggml/library/api.hpp"
#include "ops/composite/node_forms.hpp"
#include "ops/require.hpp"
#include "ops/rope/rope.hpp"

namespace test_ops::watch {
namespace {

/// Stands for a parameter that does not change the result, or that is read in another way.
constexpr std::string_view passed_over = "";

/// The keys of ggml's op_params, in their order.
std::vector<std::string_view> keys_of(const Case& subject) {
  static const std::map<std::string_view, std::vector<std::string_view>> keys = {
      {"MUL_MAT", {"prec", passed_over}},
      {"MUL_MAT_ID", {passed_over}},
      {"FLASH_ATTN_EXT", {"scale", "max_bias", "logit_softcap", "prec"}},
      {"SOFT_MAX", {"scale", "max_bias"}},
      {"ROPE",
       {passed_over, "n_dims", "mode", passed_over, "n_ctx_orig", "freq_base", "fs", "ef", "af",
        "beta_fast", "beta_slow", passed_over, passed_over, passed_over, passed_over, "n_offs"}},
      {"RMS_NORM", {"eps"}},
      {"NORM", {"eps"}},
      {"L2_NORM", {"eps"}},
      {"GROUP_NORM", {"num_groups", "eps"}},
      {"SCALE", {"scale", "bias"}},
      {"CLAMP", {"min", "max"}},
      {"LEAKY_RELU", {"negative_slope"}},
      {"SWIGLU_OAI", {passed_over, passed_over, "alpha", "limit"}},
      {"CONCAT", {"dim"}},
      {"ARGSORT", {"order"}},
      {"IM2COL", {"s0", "s1", "p0", "p1", "d0", "d1", "is_2D"}},
      {"CONV_2D", {"stride0", "stride1", "padding0", "padding1", "dilation0", "dilation1"}},
      {"CONV_TRANSPOSE_1D", {"s0", passed_over, passed_over}},
      {"CONV_TRANSPOSE_2D", {"stride"}},
      {"POOL_1D", {"pool_type", "k0", "s0", "p0"}},
      {"POOL_2D", {"pool_type", "k0", "k1", "s0", "s1", "p0", "p1"}},
      {"UPSCALE", {"mode"}},
      {"PAD", {"lp0", "rp0", "lp1", "rp1", "lp2", "rp2", "lp3", "rp3", "circular"}},
      {"PAD_REFLECT_1D", {"pad_0", "pad_1"}},
      {"ROLL", {"shift0", "shift1", "shift3", "shift4"}},
      {"TRI", {"tri_type"}},
      {"DIAG_MASK_INF", {"n_past"}},
      {"FILL", {"c"}},
      {"TIMESTEP_EMBEDDING", {"dim", "max_period"}},
      {"SSM_SCAN", {"K"}},
      {"GATED_DELTA_NET", {"K"}}};
  if (const auto own = keys.find(op_name(subject)); own != keys.end()) return own->second;
  if (op_name(subject).find("GLU") != std::string_view::npos) return {passed_over, "swapped"};
  // A unary op has its own number there.
  return subject.op().family == Family::elementwise ? std::vector{passed_over}
                                                    : std::vector<std::string_view>{};
}

void add_numbered_parameters(const SeenTensor& node, Statement& statement) {
  NodeCase usual{default_case(in_capitals(statement.head)), {}};
  const std::vector<std::string_view> keys = keys_of(usual.subject);
  for (size_t i = 0; i < node.parameters.size(); ++i) {
    const int32_t number = node.parameters[i];
    require(i < keys.size() || number == 0, "it has a parameter that test-ops does not know");
    if (i >= keys.size() || keys[i] == passed_over || (keys[i] == "K" && number == 0)) continue;
    const Field field = usual.field(keys[i]);
    std::string text = std::to_string(number);
    if (std::holds_alternative<Precision*>(field.value))
      text = number == ggml::precision_f32 ? "f32" : "def";
    if (float* const* real = std::get_if<float*>(&field.value)) {
      const auto value = std::bit_cast<float>(number);
      if (value == **real) continue;
      text = fmt::format("{}",
                         statement.head == "clamp" ? std::clamp(value, -FLT_MAX, FLT_MAX) : value);
    }
    if (text != field.text() || keys[i] == "n_dims")
      statement.parameters[std::string(keys[i])] = text;
  }
}

void add_rope_parameters(const Window& window, const SeenTensor& node, Statement& statement) {
  const auto& numbers = node.parameters;
  if (numbers[2] == Rope::vision)
    statement.parameters["n_dims"] = std::to_string(2 * int64_t{numbers[1]});
  if ((numbers[2] & Rope::multi) != 0)
    statement.parameters["sections"] =
        fmt::format("[{},{},{},{}]", numbers[11], numbers[12], numbers[13], numbers[14]);
  if (window.place.last_token >= Rope{}.n_ctx)
    statement.parameters["n_ctx"] = std::to_string(
        std::min<uint64_t>(std::bit_ceil<uint64_t>(window.place.last_token + 1), 1 << 24));
}

/// ggml has these only in the node's own type and shape.
void add_implied_parameters(const SeenTensor& node, const SeenTensor& source,
                            Statement& statement) {
  const std::string& op = statement.head;
  auto& parameters = statement.parameters;
  const auto list = [](const Shape& shape) {
    return fmt::format("[{},{},{},{}]", shape[0], shape[1], shape[2], shape[3]);
  };
  Shape ratios{};
  std::ranges::transform(node.shape, source.shape, ratios.begin(), std::divides());
  if (op == "repeat") parameters["nr"] = list(ratios);
  if (op == "upscale") parameters["ne_tgt"] = list(node.shape);
  if (op == "top_k") parameters["k"] = std::to_string(node.shape[0]);
  if (op == "im2col") parameters["dst_type"] = node.type.text();
  if (op == "cpy") parameters["type_dst"] = node.type.text();
  for (size_t i = 0; op == "pad" && i < node.shape.size(); ++i)
    parameters[fmt::format("rp{}", i)] =
        std::to_string(node.shape[i] - source.shape[i] - node.parameters[2 * i]);
  // A signal has no second dimension to slide along.
  if (op == "im2col" && node.parameters[6] == 0) {
    for (const char* key : {"s1", "p1", "d1"}) parameters.erase(key);
  }
}

}  // namespace

std::string name_at(const Window& window, int index) {
  if (index == absent) return std::string(no_operand);
  return fmt::format("{}{}", window.tensors[index].role == SeenTensor::Role::operand ? "x" : "y",
                     index);
}

Statement node_statement(const Window& window, int index) {
  const SeenTensor& node = window.tensors[index];
  Statement statement{name_at(window, index), in_small_letters(node.op.text()), {}};
  if (statement.head == "dup") statement.head = "cpy";
  require(node_forms().contains(statement.head) && node.sources[0] != absent,
          "watch has no reference for this op");
  for (const int source : node.sources) statement.operands.push_back(name_at(window, source));
  while (statement.operands.back() == no_operand) statement.operands.pop_back();
  if (statement.head == "set_rows")
    std::rotate(statement.operands.begin(), statement.operands.end() - 1, statement.operands.end());
  add_numbered_parameters(node, statement);
  if (statement.head == "rope") add_rope_parameters(window, node, statement);
  add_implied_parameters(node, window.tensors[node.sources[0]], statement);
  return statement;
}

}  // namespace test_ops::watch
