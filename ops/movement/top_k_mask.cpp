// TOP_K_MASK: the mask of sparse attention, made from the picks of an indexer.
#include "ops/cases/groups.hpp"
#include "ops/data/row_draws.hpp"
#include "ops/movement/movement.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

struct TopKMask {
  static constexpr std::string_view name = "TOP_K_MASK";
  static constexpr Axes axes = {
      {{"cell", "i0"}, {"query", "i1"}, {"head", "i2"}, {"stream", "i3"}}};

  Type type = type_named("f16");
  /// The cells in a row of the mask.
  int64_t n_kv = 256;
  /// The cells of each pick; with 0, a pick is a cell.
  int64_t n_blk = 4;
  /// A row has n_top picks out of n_pick.
  int64_t n_pick = 64;
  int64_t n_top = 16;
  /// The cells that a row keeps without a pick.
  int64_t n_extra = 3;
  bool score = true;
  int64_t nb = 32;
  int64_t nh = 1;
  int64_t ns = 1;
  /// As in a model, each pick has the next n_blk cells, and no score is -inf.
  bool real = false;
  /// One row of the mask serves all.
  bool bcast = false;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"n_kv", &n_kv, Shown::always},
            {.name = "n_blk", .value = &n_blk, .compiled_in = true},
            {"n_pick", &n_pick},
            {"n_top", &n_top, Shown::always},
            {"n_extra", &n_extra},
            {"score", &score},
            {"nb", &nb, Shown::always},
            {"nh", &nh},
            {"ns", &ns},
            {"real", &real},
            {"bcast", &bcast}};
  }

  Graph graph() const {
    require_counts("n_pick", {n_pick});
    require_counts("n_blk and n_extra", {n_blk, n_extra}, 0);
    const Type& numbers = type_named("i32");
    Graph result = dense_inputs(ops::top_k_mask, {{type, {n_kv, bcast ? 1 : nb, 1, bcast ? 1 : ns}},
                                                  {numbers, {n_top, nb, nh, ns}}});
    const auto add_if = [&](bool wanted, const char* label, const Type& own, const Shape& shape) {
      result.inputs.push_back(wanted ? std::optional(result.add_storage(label, own, shape))
                                     : std::nullopt);
    };
    add_if(score, "scores", Type{}, {n_pick, nb, nh, ns});
    add_if(n_blk > 0, "blocks", numbers, {n_blk, n_pick, 1, 1});
    add_if(n_extra > 0, "extra", numbers, {n_extra, nb, nh, ns});
    return single_node(ops::top_k_mask, std::move(result), *this);
  }

  // Stored seeds depend on every draw here, and on their order.
  static void draw_partly_masked(const Sample& sample, uint16_t input, int64_t masked_one_in) {
    Stream stream = sample.stream(input);
    sample.fill_rows(input, stream, [&](int64_t /*row*/, std::span<float> values) {
      for (float& value : values) {
        if (masked_one_in > 0 && stream.one_in(masked_one_in)) value = masked;
      }
    });
  }

  void generate(const Sample& sample) const {
    draw_partly_masked(sample, 0, sample.draw.profile == Profile::hard ? 4 : 0);
    draw_picks(sample, 1, n_pick);
    if (score) draw_partly_masked(sample, 2, real ? 0 : 4);
    if (n_blk > 0) draw_picks(sample, 3, n_kv);
    for (int64_t cell = 0; real && cell < n_blk * n_pick; ++cell)
      store(sample.input(3).data + cell * sizeof(int32_t),
            static_cast<int32_t>(std::min(cell, n_kv)));
    if (n_extra > 0) draw_picks(sample, 4, n_kv);
  }

  static std::vector<TopKMask> suite(const SuiteRequest& request) {
    const Type& half = type_named("f16");
    SuiteCases<TopKMask> cases{
        {{half, 67, 4, 17, 5, 3, true, 5, 3, 2}, {Type{}, 37, 0, 37, 9, 0, false, 3}}};
    RoundRobin<Type> types({half, Type{}, half});
    // Each optional operand is there or not, beside a mask for each row or one for all.
    for (int form = 0; form < 16; ++form) {
      const auto has = [&](int flag) { return (form & flag) != 0; };
      cases.standard.push_back({types.next(), 131, has(1) ? 3 : 0, has(1) || has(2) ? 43 : 131, 11,
                                has(4) ? 5 : 0, has(2), 5, 3, 2, false, has(8)});
    }
    for (const int64_t size : tile_edges(request.thorough() ? 1 << 16 : 2048, request.thorough())) {
      cases.standard.push_back(
          {types.next(), size, 4, size / 4 + 1, size / 16 + 1, 2, true, 3, 1, 1, size % 2 == 0});
      cases.standard.push_back({types.next(), 4099, 0, 4099, size, 1, size % 2 == 0, 2});
    }
    // Cells past 2^16, and counts that a grid cannot hold.
    cases.standard.insert(cases.standard.end(), {{half, 70001, 16, 4376, 600, 300, true, 2},
                                                 {half, 3, 0, 3, 1, 0, false, 65537},
                                                 {half, 3, 0, 3, 1, 0, false, 1, 65537},
                                                 {half, 3, 0, 3, 1, 0, false, 1, 1, 65537}});
    cases.timing = {{half, 32768, 4, 8192, 512, 3, true, 512, 1, 1, true}};
    return cases.of(request);
  }
};

}  // namespace

void add_sparse_mask_op(Recipes& ops) {
  ops.push_back(describe(Family::movement, TopKMask{}));
}

}  // namespace test_ops
