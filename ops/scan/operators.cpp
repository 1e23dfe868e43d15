// The operators whose each output depends on those before it.
#include "ops/graph/operators.hpp"

#include "ops/graph/checks.hpp"

namespace test_ops {
namespace {

/// ggml packs the outputs of all tokens, and `slots` states of each sequence, into one result. The
/// first slot has the last state, and the next the one before it.
struct PackedScan {
  /// Lanes, heads, tokens and sequences.
  Shape outputs;
  int64_t state_lanes;
  int64_t slots = 1;
  /// Otherwise the result is one row.
  bool has_row_for_each_token = true;

  Layout states(int64_t count) const {
    return f32_result({state_lanes, outputs[0], outputs[1], count * outputs[3]});
  }
};

using ScanOf = PackedScan (*)(const Node&);

template <ScanOf Scan>
Layout packed_result(const Node& node) {
  const PackedScan scan = Scan(node);
  const auto [lanes, heads, tokens, sequences] = scan.outputs;
  require_counts("each size", {lanes, heads, tokens, sequences, scan.state_lanes});
  require(scan.slots >= 1 && scan.slots <= 1024, "K must be from 1 to 1024");
  const int64_t all = f32_result(scan.outputs).elements() + scan.states(scan.slots).elements();
  const int64_t length = scan.has_row_for_each_token ? lanes * heads : all;
  return f32_result({length, all / length, 1, 1});
}

/// Slots beyond the count of tokens are not written.
template <ScanOf Scan>
std::vector<View> packed_parts(const Node& node) {
  const PackedScan scan = Scan(node);
  const Layout outputs = f32_result(scan.outputs);
  return {
      {node.output.storage, outputs},
      {node.output.storage, scan.states(std::min(scan.slots, scan.outputs[2])), outputs.extent()}};
}

template <ScanOf Scan>
Operator recurrence(std::string_view name, std::string_view summary,
                    const std::vector<OperandSchema>& operands,
                    const std::vector<Attribute>& attributes = {},
                    int64_t (*bound)(const Node&) = nullptr) {
  return {.name = name,
          .family = Family::scan,
          .summary = summary,
          .operands = operands,
          .attributes = attributes,
          .result = packed_result<Scan>,
          .types = {"f32"},
          .bound = bound,
          .parts = packed_parts<Scan>};
}

/// The state comes last. The others have a row for each head and token; a bonus, for each head.
PackedScan square_state_scan(const Node& node) {
  const auto [size, heads, all_tokens, outer] = node.shape(0);
  const size_t state = node.inputs.size() - 1;
  const int64_t sequences = node.shape(state)[1];
  require(all_tokens % sequences == 0, "each sequence must have as many tokens");
  for (size_t i = 0; i < state; ++i)
    require_shape(node, i, {size, heads, node.op->operands[i].name == "bonus" ? 1 : all_tokens, 1});
  require_shape(node, state, {checked_product({size, size, heads}), sequences, 1, 1});
  return {{size, heads, all_tokens / sequences, sequences}, size};
}

PackedScan delta_net_scan(const Node& node) {
  enum : size_t { q, k, v, gate, beta, state };
  const auto [size, key_heads, tokens, sequences] = node.shape(q);
  const int64_t heads = node.shape(v)[1];
  require(heads % key_heads == 0, "the heads of the keys must divide those of the values");
  require_shape(node, k, node.shape(q));
  require_shape(node, v, {size, heads, tokens, sequences});
  require_shape(node, gate, {node.shape(gate)[0] == 1 ? 1 : size, heads, tokens, sequences});
  require_shape(node, beta, {1, heads, tokens, sequences});
  require_shape(node, state, {size, size, heads, sequences});
  return {node.shape(v), size, node.integer("K")};
}

PackedScan selective_scan(const Node& node) {
  enum : size_t { state, x, dt, a, b, c, ids };
  const auto [size, heads, tokens, sequences] = node.shape(x);
  const int64_t lanes = node.shape(state)[0];
  const int64_t groups = node.shape(b)[1];
  require(heads % groups == 0, "n_head must be a multiple of n_group");
  require(node.integer("K") == 1 || size > 1, "K above 1 needs head_dim above 1");
  require_shape(node, state, {lanes, size, heads, node.shape(state)[3]});
  require_shape(node, dt, {heads, tokens, sequences, 1});
  require_shape(node, a, {size > 1 ? 1 : lanes, heads, 1, 1});
  for (const size_t shared : {b, c})
    require_shape(node, shared, {lanes, groups, tokens, sequences});
  for (const size_t packed : {x, b, c}) {
    require(node.layout(packed).strides[1] == node.type(packed).bytes(node.shape(packed)[0]),
            "the rows of a token in x, B and C must follow each other without gaps");
  }
  require_operand(node, ids, type_named("i32"), {sequences, 1, 1, 1});
  return {node.shape(x), lanes, node.integer("K"), false};
}

OperandSchema dense_operand(std::string_view name, OperandRole role = OperandRole::values) {
  return {name, Strides::dense, role};
}

Layout solution_result(const Node& node) {
  const auto [columns, size, batches, outer] = node.shape(1);
  require_shape(node, 0, {size, size, batches, outer});
  return Layout::dense(node.type(1), node.shape(1));
}

}  // namespace

const Operator ops::rwkv_wkv6 = recurrence<square_state_scan>(
    "RWKV_WKV6", "The recurrent layer of RWKV-6",
    {dense_operand("k"), dense_operand("v"), dense_operand("r"), dense_operand("bonus"),
     dense_operand("decay", OperandRole::fractions), dense_operand("state")});

const Operator ops::rwkv_wkv7 = recurrence<square_state_scan>(
    "RWKV_WKV7", "The recurrent layer of RWKV-7",
    {dense_operand("r"), dense_operand("decay", OperandRole::fractions), dense_operand("k"),
     dense_operand("v"), dense_operand("a", OperandRole::unit_rows),
     dense_operand("b", OperandRole::unit_rows), dense_operand("state")});

const Operator ops::gated_linear_attn = recurrence<square_state_scan>(
    "GATED_LINEAR_ATTN", "Linear attention whose state decays by a gate",
    {dense_operand("k"), dense_operand("v"), dense_operand("q"),
     dense_operand("decay", OperandRole::fractions), dense_operand("state")},
    {required("scale", 0.0F)});

const Operator ops::gated_delta_net =
    recurrence<delta_net_scan>("GATED_DELTA_NET", "The gated delta rule, with the last K states",
                               {{"q", Strides::whole_rows, OperandRole::unit_rows},
                                {"k", Strides::whole_rows, OperandRole::unit_rows},
                                {"v"},
                                dense_operand("gate", OperandRole::log_decays),
                                dense_operand("beta", OperandRole::fractions),
                                dense_operand("state")},
                               {{"K", 1}});

const Operator ops::ssm_scan =
    recurrence<selective_scan>("SSM_SCAN", "The selective scan of Mamba, with the last K states",
                               {dense_operand("state"),
                                {"x"},
                                dense_operand("dt"),
                                dense_operand("A", OperandRole::log_decays),
                                {"B"},
                                {"C"},
                                {"ids", Strides::whole_rows, OperandRole::row_numbers}},
                               {{"K", 1}}, [](const Node& node) { return node.shape(0)[3]; });

const Operator ops::cumsum{.name = "CUMSUM",
                           .family = Family::scan,
                           .summary = "The running sums of each row",
                           .operands = {{"x"}},
                           .result = like_first,
                           .types = {"f32"}};

const Operator ops::solve_tri{
    .name = "SOLVE_TRI",
    .family = Family::scan,
    .summary = "The X of A X = B, for a lower triangular A",
    .operands = {dense_operand("A", OperandRole::lower_triangle), dense_operand("B")},
    .result = solution_result,
    .types = {"f32"}};

}  // namespace test_ops
