// The recurrent layers whose heads have a square state.
#include <cmath>

#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/require.hpp"
#include "ops/scan/scan.hpp"

namespace test_ops {
namespace {

/// A rounded scale is in every output.
double roundings_of_scale(Profile profile) {
  return profile == Profile::uniform ? 1.5 : INFINITY;
}

/// RWKV_WKV6, RWKV_WKV7 and GATED_LINEAR_ATTN.
struct LinearAttention {
  static constexpr Axes axes = scan_axes;

  std::string_view name;
  Type type{};
  int64_t head_count = 32;
  int64_t head_size = 64;
  int64_t n_seq_tokens = 32;
  int64_t n_seqs = 32;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"head_count", &head_count, Shown::always},
            head_size_field("head_size", head_size),
            {"n_seq_tokens", &n_seq_tokens, Shown::always},
            {"n_seqs", &n_seqs, Shown::always}};
  }

  Graph graph() const {
    require_counts("each size", {head_count, head_size, n_seq_tokens, n_seqs});
    const Operator& op = operator_named(name);
    Graph result;
    for (const OperandSchema& operand : std::span(op.operands).first(op.operands.size() - 1))
      result.add_input(
          std::string(operand.name), type,
          {head_size, head_count, operand.name == "bonus" ? 1 : n_seq_tokens * n_seqs, 1});
    result.add_input("state", type,
                     {checked_product({head_size, head_size, head_count}), n_seqs, 1, 1});
    const Settings scale = {{"scale", 1 / std::sqrt(static_cast<float>(head_size))}};
    return single_node(op, std::move(result), *this, op.attributes.empty() ? Settings{} : scale);
  }

  double work() const { return scan_work(graph()); }
  double shared_roundings(Profile profile) const {
    return head_size > 1 ? roundings_of_scale(profile) : INFINITY;
  }

  // Stored seeds depend on every draw here, and on their order.
  void generate(const Sample& sample) const {
    draw_all_terms(sample);
    draw_decays(sample, static_cast<uint16_t>(
                            operator_named(name).operand_with(OperandRole::fractions).value()));
    if (name != ops::rwkv_wkv7.name) return;
    // As in the model, b takes a part of what a finds out of the state, which so stays bounded.
    draw_unit_rows(sample, 4);
    std::vector<float> a(head_size);
    Stream stream = sample.stream(5);
    sample.fill_rows(5, stream, [&](int64_t row, std::span<float> b) {
      sample.codecs.read_row(sample.input(4), row, a);
      for (size_t i = 0; i < a.size(); ++i) b[i] = -a[i] * (0.5F + b[i] / 4);
    });
  }

  std::vector<LinearAttention> suite(const SuiteRequest& request) const {
    SuiteCases<LinearAttention> cases{{{name, Type{}, 3, 64, 5, 2}, {name, Type{}, 2, 128, 1, 1}}};
    for (const auto& [heads, tokens, sequences] : scan_sizes(request))
      cases.standard.push_back({name, Type{}, heads, 64, tokens, sequences});
    for (const int64_t size : {3, 16, 32, 40, 128})
      cases.standard.push_back({name, Type{}, 3, size, 7, 2});
    cases.timing = {{name, Type{}, 32, 64, 128, 1}};
    return cases.of(request);
  }
};

struct GatedDeltaNet {
  static constexpr std::string_view name = "GATED_DELTA_NET";
  static constexpr Axes axes = scan_axes;

  Type type{};
  /// Of the queries and keys.
  int64_t head_count = 4;
  int64_t head_size = 16;
  int64_t n_seq_tokens = 1;
  int64_t n_seqs = 1;
  /// The values have this many times the heads, over which the keys repeat.
  int64_t v_repeat = 1;
  /// In memory, the tokens of q, k and v come before their heads.
  bool permuted = false;
  /// Each lane of a key has a gate of its own.
  bool kda = false;
  /// The last states that are kept.
  int64_t slots = 1;
  /// All keys are one vector, and the state hardly decays, so that the terms of a chunk cancel.
  bool correlated = false;
  /// A gap of one element follows each row.
  bool padded_v = false;
  bool padded_q = false;
  /// As `permuted`, for k alone.
  bool permuted_k = false;
  /// Below zero, the gates lie between this and zero on all data.
  float g_min = 0;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"head_count", &head_count, Shown::always},
            head_size_field("head_size", head_size),
            {"n_seq_tokens", &n_seq_tokens, Shown::always},
            {"n_seqs", &n_seqs, Shown::always},
            {"v_repeat", &v_repeat},
            {"permuted", &permuted},
            {"kda", &kda},
            {"K", &slots},
            later_key("correlated", &correlated),
            later_key("padded_v", &padded_v),
            later_key("padded_q", &padded_q),
            later_key("permuted_k", &permuted_k),
            later_key("g_min", &g_min)};
  }

  Graph graph() const {
    require_counts("each size", {head_count, head_size, n_seq_tokens, n_seqs, v_repeat});
    require_floats(name, type);
    const int64_t heads = head_count * v_repeat;
    const Shape keys = {head_size, head_count, n_seq_tokens, n_seqs};
    const Shape values = {head_size, heads, n_seq_tokens, n_seqs};
    require(g_min >= -100 && g_min <= 0, "g_min must be from -100 to 0");
    Graph result;
    const auto add = [&](const char* label, const Shape& shape, bool padded, bool tokens_first) {
      Shape whole = shape;
      whole[0] += padded ? 1 : 0;
      return result.add_permuted(label, type, whole, shape,
                                 tokens_first ? Shape{0, 2, 1, 3} : Shape{0, 1, 2, 3});
    };
    result.inputs = {add("q", keys, padded_q, permuted),
                     add("k", keys, false, permuted || permuted_k),
                     add("v", values, padded_v, permuted)};
    result.add_input("gate", type, {kda ? head_size : 1, heads, n_seq_tokens, n_seqs});
    result.add_input("beta", type, {1, heads, n_seq_tokens, n_seqs});
    result.add_input("state", type, {head_size, head_size, heads, n_seqs});
    return single_node(ops::gated_delta_net, std::move(result), *this);
  }

  double work() const { return 2 * scan_work(graph()); }
  /// Decays that are all nearly 1 round alike.
  double shared_roundings(Profile profile) const {
    return head_size > 1 && !correlated && g_min == 0 ? roundings_of_scale(profile) : INFINITY;
  }

  void generate(const Sample& sample) const {
    for (const uint16_t input : {0, 1}) draw_unit_rows(sample, input);
    for (const uint16_t input : {2, 5}) draw_terms(sample, input);
    if (correlated) {
      const Tensor& keys = sample.input(1);
      for (int64_t row = 1; row < keys.rows(); ++row)
        std::copy_n(keys.data, type.bytes(head_size), keys.row(row));
      draw_among(sample, 3, {-1e-4F});
      return draw_among(sample, 4, {0.9F});
    }
    g_min < 0 ? draw_between(sample, 3, g_min, 0) : draw_decays(sample, 3, true);
    if (sample.draw.profile == Profile::exact) return draw_among(sample, 4, {0, 0.5F, 1, 1});
    draw_between(sample, 4, 0, 1);
  }

  static std::vector<GatedDeltaNet> suite(const SuiteRequest& request) {
    SuiteCases<GatedDeltaNet> cases{
        {{Type{}, 3, 32, 5, 2, 2}, {Type{}, 2, 64, 1, 1, 1, false, true}}};
    for (const auto& [heads, tokens, sequences] : scan_sizes(request)) {
      for (const bool gates : {false, true})
        cases.standard.push_back(
            {Type{}, heads, gates ? 32 : 64, tokens, sequences, 1, false, gates});
    }
    // Fewer, as many and more slots than tokens.
    RoundRobin<int64_t> kept({1, 3, 1, 5, 7});
    for (const int64_t size : {3, 16, 32, 40, 64, 128}) {
      for (int form = 0; form < 4; ++form)
        cases.standard.push_back(
            {Type{}, 3, size, 5, 2, 1 + form % 3, form >= 2, form % 2 == 1, kept.next()});
    }
    cases.timing = {{Type{}, 32, 128, 64, 1}};
    return cases.of(request);
  }
};

}  // namespace

void add_linear_attention_ops(Recipes& ops) {
  for (const std::string_view name : {"RWKV_WKV6", "RWKV_WKV7", "GATED_LINEAR_ATTN"})
    ops.push_back(describe(Family::scan, LinearAttention{name},
                           {.shared_roundings = &LinearAttention::shared_roundings}));
  ops.push_back(describe(Family::scan, GatedDeltaNet{},
                         {.shared_roundings = &GatedDeltaNet::shared_roundings}));
}

}  // namespace test_ops
