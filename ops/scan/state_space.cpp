// The selective scan of Mamba.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/movement/movement.hpp"
#include "ops/require.hpp"
#include "ops/scan/scan.hpp"

namespace test_ops {
namespace {

/// SSM_SCAN_ROLLBACK is the same node. test-backend-ops checks its slots against shorter scans,
/// where the reference here has every state.
struct SelectiveScan {
  static constexpr Axes axes = scan_axes;
  /// How x, B and C lie: apart, over each other, or side by side as a convolution gives them.
  enum Sharing { apart, overlapping, in_one_row };
  static constexpr std::array<Choice, 3> sharings = {
      {{"apart", apart}, {"overlapping", overlapping}, {"in_one_row", in_one_row}}};

  std::string_view name;
  Type type{};
  int64_t d_state = 32;
  /// With 1 it is Mamba-1, in which each lane of the state decays at a rate of its own.
  int64_t head_dim = 1;
  int64_t n_head = 32;
  /// Consecutive heads share their B and C.
  int64_t n_group = 1;
  int64_t n_seq_tokens = 32;
  int64_t n_seqs = 32;
  int64_t xbc_overlap = apart;
  /// The last states that are kept.
  int64_t slots = 1;
  /// The state decays so slowly that the first token still counts at the end.
  bool weak_decay = false;

  bool is_rollback() const { return name != ops::ssm_scan.name; }

  Fields fields() {
    return {{"type", &type, Shown::always},
            head_size_field("d_state", d_state),
            head_size_field("head_dim", head_dim),
            {"n_head", &n_head, Shown::always},
            {"n_group", &n_group, Shown::always},
            {"n_seq_tokens", &n_seq_tokens, Shown::always},
            {"n_seqs", &n_seqs, Shown::always},
            {"xbc_overlap", &xbc_overlap, is_rollback() ? Shown::never : Shown::in_peer_text, false,
             sharings},
            {"K", &slots},
            later_key("weak_decay", &weak_decay)};
  }

  std::array<View, 3> add_x_b_and_c(Graph& graph) const {
    const Shape of_x = {head_dim, n_head, n_seq_tokens, n_seqs};
    const Shape of_b = {d_state, n_group, n_seq_tokens, n_seqs};
    if (xbc_overlap == apart)
      return {graph.add_storage("x", type, of_x), graph.add_storage("B", type, of_b),
              graph.add_storage("C", type, of_b)};
    const int64_t x_length = head_dim * n_head;
    const int64_t b_length = d_state * n_group;
    const bool in_row = xbc_overlap == in_one_row;
    require(in_row || head_dim == d_state, "xbc_overlap=1 needs head_dim equal to d_state");
    const View all = graph.add_storage(
        "xBC", type,
        {x_length + (in_row ? 2 * b_length : 0), 1, n_seq_tokens, n_seqs + (in_row ? 0 : 2)});
    const int64_t sequence = all.layout.strides[3];
    const auto part = [&](const Shape& shape, int64_t offset) {
      View view{all.storage, {type, shape, all.layout.strides}, offset};
      view.layout.strides[1] = type.bytes(shape[0]);
      return view;
    };
    return {part(of_x, in_row ? 0 : sequence), part(of_b, in_row ? type.bytes(x_length) : 0),
            part(of_b, in_row ? type.bytes(x_length + b_length) : 2 * sequence)};
  }

  Graph graph() const {
    require_counts("each size", {d_state, head_dim, n_head, n_group, n_seq_tokens, n_seqs});
    require_floats(name, type);
    require_choice("xbc_overlap", xbc_overlap, sharings);
    Graph result;
    result.add_input("state", type, {d_state, head_dim, n_head, n_seqs});
    const auto [x, b, c] = add_x_b_and_c(result);
    result.inputs.emplace_back(x);
    result.add_input("dt", type, {n_head, n_seq_tokens, n_seqs, 1});
    result.add_input("A", type, {head_dim > 1 ? 1 : d_state, n_head, 1, 1});
    result.inputs.insert(result.inputs.end(), {b, c});
    result.add_input("ids", type_named("i32"), {n_seqs, 1, 1, 1});
    return single_node(ops::ssm_scan, std::move(result), *this);
  }

  double work() const { return scan_work(graph()); }

  void generate(const Sample& sample) const {
    for (const uint16_t input : {0, 1, 4, 5}) draw_terms(sample, input);
    // Hard times lie on both sides of where softplus changes its form, and where exp overflows.
    if (sample.draw.profile == Profile::hard) {
      draw_among(sample, 2, {-8, -3, -1, -0.5F, 0, 0.25F, 1, 2, 19.5F, 20.5F, 100});
    } else {
      draw_between(sample, 2, -2, 2);
    }
    weak_decay ? draw_between(sample, 3, -0.02F, -0.005F) : draw_decays(sample, 3, true);
    draw_row_numbers(sample, 6, n_seqs, true);
  }

  std::vector<SelectiveScan> suite(const SuiteRequest& request) const {
    // Fewer, as many and more slots than tokens.
    RoundRobin<int64_t> kept(is_rollback() ? Sizes{3, 2, 5, 7} : Sizes{1});
    SuiteCases<SelectiveScan> cases{{{name, Type{}, 128, 16, 4, 2, 5, 3, apart, kept.next()}}};
    for (const auto& [heads, tokens, sequences] : scan_sizes(request))
      cases.standard.push_back(
          {name, Type{}, 128, 16, heads, 1, tokens, sequences, in_one_row, kept.next()});
    for (const Pair& size : {Pair{256, 64}, {128, 80}, {96, 64}, {64, 8}, {37, 5}})
      cases.standard.push_back({name, Type{}, size[0], size[1], 6, 3, 5, 2, apart, kept.next()});
    if (is_rollback()) return cases.of(request);
    cases.quick.push_back({name, Type{}, 16, 1, 128, 1, 5, 3});
    for (const int64_t tokens : {1, 2, 8, 9, 33})
      cases.standard.push_back({name, Type{}, 16, 1, 256, 1, tokens, 2, in_one_row});
    cases.standard.push_back({name, Type{}, 5, 1, 7, 1, 3, 2});
    cases.standard.push_back({name, Type{}, 128, 128, 2, 2, 3, 2, overlapping});
    cases.timing = {{name, Type{}, 128, 64, 48, 1, 512, 1}};
    return cases.of(request);
  }
};

}  // namespace

void add_state_space_ops(Recipes& ops) {
  ops.push_back(describe(Family::scan, SelectiveScan{"SSM_SCAN"}));
  ops.push_back(describe(Family::scan, SelectiveScan{"SSM_SCAN_ROLLBACK"}));
}

}  // namespace test_ops
