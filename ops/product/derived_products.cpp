// The ops that are MUL_MAT in another arrangement, or a step more.
#include <bit>
#include <cmath>

#include "ops/cases/groups.hpp"
#include "ops/data/row_draws.hpp"
#include "ops/data/terms.hpp"
#include "ops/product/mul_mat_data.hpp"
#include "ops/product/mul_mat_id.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

/// out[i, j] = sum over l of a[i, l] * b[j, l]: the gradient of MUL_MAT.
struct OuterProduct {
  static constexpr std::string_view name = "OUT_PROD";
  static constexpr Axes axes = MulMat::axes;

  Type type_a{};
  Type type_b{};
  int64_t m = 32;
  int64_t n = 32;
  int64_t k = 32;
  Pair bs{1, 1};
  Pair nr{1, 1};
  /// b is stored with l innermost.
  bool trans_b = false;

  Fields fields() {
    return {{"type_a", &type_a, Shown::always},
            {"type_b", &type_b, Shown::always},
            {"m", &m, Shown::always},
            {"n", &n, Shown::always},
            {"k", &k, Shown::always},
            {"bs", bs},
            {"nr", nr},
            {"trans_b", &trans_b}};
  }

  Graph graph() const {
    Graph result;
    result.add_input("a", type_a, {m, k, bs[0], bs[1]});
    const Shape shape = scaled_shape({m, n, bs[0], bs[1]}, {1, 1, nr[0], nr[1]});
    const View b =
        result.add_input("b", type_b, {trans_b ? k : n, trans_b ? n : k, shape[2], shape[3]});
    result.inputs[1] = permuted(b, trans_b ? Shape{1, 0, 2, 3} : Shape{});
    return single_node(ops::out_prod, std::move(result), *this);
  }

  /// The weights are decoded before they are multiplied.
  MulMat product() const { return {.m = m, .n = n, .k = k, .bs = bs, .nr = nr}; }
  double work() const { return product().work() + elementwise_work(graph()) / 4; }
  double flops() const { return product().flops(); }
  static void generate(const Sample& sample) { draw_factors(sample, 0, 1); }

  static std::vector<OuterProduct> suite(const SuiteRequest& request) {
    SuiteCases<OuterProduct> cases{
        {{Type{}, Type{}, 37, 5, 19, {3, 2}, {2, 1}}, {.m = 16, .n = 7, .trans_b = true}}};
    for (const Type& type : request.types)
      cases.standard.push_back({type, Type{}, whole_blocks(type, 256), 3, 5, {2, 1}});
    cases.standard.push_back({Type{}, type_named("f16")});
    RoundRobin<bool> transposed({false, true});
    for (const int64_t size : tile_edges(512, false)) {
      for (const auto& [rows, columns, terms] :
           std::vector<std::array<int64_t, 3>>{{size, 5, 7}, {9, size, 7}, {9, 5, size}})
        cases.standard.push_back(
            {.m = rows, .n = columns, .k = terms, .trans_b = transposed.next()});
    }
    for (const Pair& batches : {Pair{1, 1}, {3, 1}, {1, 2}, {3, 2}}) {
      for (const Pair& sharing : {Pair{1, 1}, {2, 1}, {1, 3}, {2, 3}, {33, 1}})
        cases.standard.push_back({Type{}, Type{}, 9, 5, 7, batches, sharing, transposed.next()});
    }
    cases.timing = {{.m = 1024, .n = 1024, .k = 512}};
    return cases.of(request);
  }
};

/// A MUL_MAT whose weights are the orthonormal Hadamard matrix, and which says so.
struct Hadamard : MulMat {
  static constexpr std::string_view name = "MUL_MAT_HADAMARD";

  Graph graph() const {
    require(type_a == Type{} && o == 1 && !src_overlap,
            "{} needs type_a=f32, o=1 and src_overlap=0", name);
    return single_node(ops::mul_mat_hadamard, factors(), *this);
  }

  MulMat product() const { return *this; }

  void generate(const Sample& sample) const {
    write_hadamard_matrix(sample, weights);
    // Where the weight is no power of two, nothing is exact, and its multiples all round alike.
    Sample drawn = sample;
    if (drawn.draw.profile == Profile::exact && std::countr_zero(static_cast<uint64_t>(k)) % 2 == 1)
      drawn.draw.profile = Profile::uniform;
    generate_activations(*this, drawn, activations);
  }

  static std::vector<Hadamard> suite(const SuiteRequest& request) {
    const auto with = [](int64_t size, int64_t columns, Pair batches = {1, 1},
                         Pair sharing = {1, 1}) {
      return Hadamard{{.m = size, .n = columns, .k = size, .bs = batches, .nr = sharing}};
    };
    SuiteCases<Hadamard> cases{{with(64, 3), with(128, 1)},
                               {with(64, 5, {3, 2}), with(128, 5, {1, 1}, {3, 2}), with(64, 1025)}};
    for (int64_t size = 2; size <= 1024; size *= 2) {
      for (const int64_t columns : {1, 4, 33}) cases.standard.push_back(with(size, columns));
    }
    return cases.of(request);
  }
};

/// The sum of several MUL_MAT_IDs on the same activations, and its product with the experts'
/// weights.
struct ExpertChain {
  static constexpr std::string_view name = "MUL_MAT_ID_FUSION";
  static constexpr Axes axes = MulMatId::axes;

  /// Its `o` is the count of products.
  MulMatId experts{};
  bool mul = false;

  Fields fields() {
    Fields result = experts.fields();
    std::erase_if(result, [](const Field& field) { return field.shown == Shown::never; });
    result.insert(result.end(),
                  {{"o", &experts.o}, {"mul", &mul}, later_key("skip", &experts.skip)});
    return result;
  }

  Graph graph() const {
    require(experts.o >= 1 && experts.o <= 16, "o must be from 1 to 16");
    Graph result = experts.graph();
    Node product = result.nodes[0];
    const Layout matrices = result.inputs[MulMatId::weights].value().layout;
    const Shape shape = product.output.layout.shape;
    View& out = result.outputs[0];
    for (int64_t i = 1; i < experts.o; ++i) {
      product.inputs[MulMatId::weights] =
          result.add_input(fmt::format("as {}", i), matrices.type, matrices.shape);
      out = result.apply("sum", ops::add, {out, result.apply("product", product)});
    }
    if (mul)
      out = result.apply("weighted", ops::mul,
                         {out, result.add_input("shares", Type{}, {1, shape[1], shape[2], 1})});
    return result;
  }

  MulMat product() const { return experts.product(); }
  double work() const { return static_cast<double>(experts.o) * experts.work(); }

  void generate(const Sample& sample) const {
    experts.generate(sample);
    auto input = static_cast<uint16_t>(MulMatId::ids + 1);
    for (int64_t i = 1; i < experts.o; ++i) generate_weights(product(), sample, input++);
    if (mul) draw_between(sample, input, 0.05F, 1);
  }

  static std::vector<ExpertChain> suite(const SuiteRequest& request) {
    SuiteCases<ExpertChain> cases{{{{.n = 3, .o = 3}}, {{.n = 1}, true}}};
    RoundRobin<int64_t> rows({33, 64, 7, 130});
    for (const Type& type : kernel_families(request)) {
      for (const int64_t tokens : {1, 2, 4, 9, 33}) {
        const MulMatId one{type, Type{}, 5, 3, tokens == 2, rows.next(), tokens, 256};
        cases.standard.push_back({one, true});
        if (tokens % 8 == 1)
          cases.standard.emplace_back(ExpertChain{one, tokens == 9}).experts.o = 2;
      }
    }
    return cases.of(request);
  }
};

/// The scores by which DeepSeek's sparse attention picks its keys.
struct LightningIndexer {
  static constexpr std::string_view name = "LIGHTNING_INDEXER";
  static constexpr Axes axes = {{{"key", "kv"}, {"query", "nb"}, {}, {"stream", "ns"}}};

  int64_t hsk = 128;
  int64_t nh = 64;
  int64_t kv = 256;
  int64_t nb = 128;
  /// Streams, and those of the mask, which repeat.
  int64_t ns = 1;
  int64_t nm = 1;
  Type type_k = type_named("f16");

  Fields fields() {
    return {head_size_field("hsk", hsk),
            head_size_field("nh", nh),
            {"kv", &kv, Shown::always},
            {"nb", &nb, Shown::always, true},
            {"ns", &ns},
            {"nm", &nm},
            {"type_K", &type_k, Shown::always}};
  }

  Graph graph() const {
    return single_node(*this, {{Type{}, {hsk, nh, nb, ns}},
                               {type_k, {hsk, 1, kv, ns}},
                               {Type{}, {nh, nb, 1, ns}},
                               {type_named("f16"), {kv, nb, 1, nm}}});
  }

  /// The keys are decoded before they are multiplied.
  MulMat product() const { return {.m = kv, .n = nh, .k = hsk, .bs = {nb, ns}}; }
  double work() const { return 2 * product().work(); }
  double flops() const { return product().flops(); }

  // Stored seeds depend on every draw here, and on their order.
  static void generate(const Sample& sample) {
    draw_factors(sample, 1, 0);
    draw_terms(sample, 2);
    Stream stream = sample.stream(3);
    sample.fill_rows(3, stream, [&](int64_t /*row*/, std::span<float> mask) {
      if (sample.draw.profile == Profile::hard) mask_lanes(stream, mask);
    });
  }

  static std::vector<LightningIndexer> suite(const SuiteRequest& request) {
    SuiteCases<LightningIndexer> cases{{{128, 32, 37, 3, 2, 1}, {128, 64, 16, 1, 1, 1, Type{}}}};
    RoundRobin<int64_t> heads({32, 64});
    for (const Type& type : request.types)
      cases.standard.push_back({whole_blocks(type, 128), heads.next(), 33, 2, 4, 2, type});
    RoundRobin<Type> types(
        {type_named("f16"), type_named("q8_0"), Type{}, type_named("bf16"), type_named("q4_0")});
    for (const int64_t size : tile_edges(256, false)) {
      cases.standard.push_back({128, heads.next(), size, 2, 1, 1, types.next()});
      if (size < 66) cases.standard.push_back({128, heads.next(), 9, size, 1, 1, types.next()});
      if (size < 66) cases.standard.push_back({size, size / 2 + 1, 9, 2, 3, 3});
    }
    cases.timing = {{128, 64, 4096, 1}};
    return cases.of(request);
  }
};

}  // namespace

void add_derived_products(Recipes& ops) {
  ops.push_back(describe(Family::product, OuterProduct{},
                         {.flops = &OuterProduct::flops, .inner_product = &OuterProduct::product}));
  ops.push_back(describe(Family::product, Hadamard{},
                         {.flops = &Hadamard::flops, .inner_product = &Hadamard::product}));
  ops.push_back(describe(Family::product, ExpertChain{}, {.inner_product = &ExpertChain::product}));
  ops.push_back(
      describe(Family::product, LightningIndexer{},
               {.flops = &LightningIndexer::flops, .inner_product = &LightningIndexer::product}));
}

}  // namespace test_ops
