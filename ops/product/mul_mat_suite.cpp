// The MUL_MAT cases of each suite. Each rule hunts one kind of bug.

#include <algorithm>

#include "ops/product/mul_mat.hpp"

namespace test_ops {
namespace {

class MulMatRules {
 public:
  explicit MulMatRules(const SuiteRequest& request)
      : request_(request), families_(kernel_families(request)) {}

  std::vector<MulMat> build() {
    if (request_.size == SuiteSize::classic) {
      classic();
      return cases_;
    }
    if (request_.size == SuiteSize::timing) {
      for (const int64_t n : {1, 8, 512}) {
        for (const char* name : {"f16", "q4_0", "q8_0", "q4_K", "q6_K"})
          add(type_named(name), 4096, n, 14336);
      }
      return cases_;
    }
    every_path();
    if (request_.size == SuiteSize::quick) return cases_;
    kernel_hand_overs();
    row_tails();
    k_tails();
    corners();
    layouts();
    device_sizes();
    launch_limits();
    model_sizes();
    cache_slices();
    many_permuted_batches();
    single_weights();
    quantized_activations();
    if (request_.thorough()) wide_offsets();
    return cases_;
  }

 private:
  MulMat& add(const Type& type, int64_t m, int64_t n, int64_t k) {
    return cases_.emplace_back(MulMat{.type_a = type, .m = m, .n = n, .k = whole_blocks(type, k)});
  }

  static void broadcast(MulMat& op, Pair bs, Pair nr) {
    op.bs = bs;
    op.nr = nr;
  }

  static void stride(MulMat& op, int64_t extra_blocks) {
    op.k_v = op.k + extra_blocks * op.type_a.block_size;
  }

  /// Round sizes and no more, as in test-backend-ops.
  void classic() {
    for (const Type& type : request_.types) {
      for (int64_t n = 1; n <= 9; ++n) add(type, 16, n, 256);
      add(type, 1, 64, 256);
      add(type, 16, 1, type.block_size);
    }
    for (const Type& type : families_) {
      for (const int64_t n : {1, 16}) {
        for (const Pair nr : {Pair{1, 1}, {2, 1}, {1, 2}, {2, 2}}) {
          broadcast(add(type, 16, n, 256), {3, 2}, nr);
        }
        for (const Shape per : {Shape{0, 2, 1, 3}, {0, 1, 3, 2}, {0, 3, 2, 1}}) {
          MulMat& op = add(type, 16, n, 256);
          op.bs = {2, 3};
          op.per = per;
        }
        add(type, 16, n, 1024).type_b = type_named("f16");
      }
      add(type, 16, 8, 256).bs = {1536, 1};
      if (type.quantized()) continue;
      for (const int64_t odd : {0, 1}) {
        add(type, 128 + odd, 1, 1056 + odd).k_v = 2112 + odd;
        add(type, 1056 + odd, 1, 128 + odd).nr = {4, 1};
      }
      add(type, 64, 45, 128).bs = {8, 1};
      add(type, 16, 32, 32).o = 3;
    }
  }

  /// Each type on the vector, small-batch and tiled paths, and each layout once.
  void every_path() {
    for (const Type& type : request_.types) {
      add(type, 16, 1, 256);
      add(type, 17, 3, 3 * std::max<int64_t>(type.block_size, 11));
      add(type, 40, 33, 512);
      broadcast(add(type, 5, 7, 256), {3, 2}, {2, 2});
    }
    for (const Type& type : families_) {
      for (const int64_t n : {2, 19}) {
        stride(add(type, 9, n, 256), 1);
        add(type, 9, n, 256).type_b = type_named("f16");
        MulMat& op = add(type, 9, n, 256);
        op.bs = {3, 4};
        op.per = {0, 2, 1, 3};
      }
    }
  }

  /// Vector, tiled and BLAS paths switch on n. Some take only whole tiles of rows.
  void kernel_hand_overs() {
    Sizes columns = tile_edges(512, true);
    for (int64_t n = 1; n <= 17; ++n) columns.push_back(n);
    RoundRobin<int64_t> rows({32, 19, 64, 33, 8});
    for (const Type& type : request_.types) {
      for (const int64_t n : columns) {
        const int64_t m = rows.next();
        add(type, n > 129 ? std::min<int64_t>(m, 32) : m, n, n > 65 ? 256 : 512);
      }
      rows.next();
    }
  }

  void row_tails() {
    for (const Type& type : request_.types) {
      RoundRobin<int64_t> few({2, 3, 4, 5, 8});
      RoundRobin<int64_t> many({9, 16, 33, 17});
      for (const int64_t m : tile_edges(512, true)) {
        add(type, m, 1, 256);
        add(type, m, few.next(), 64);
        add(type, m, many.next(), 256);
      }
    }
  }

  /// Loops that take blocks in pairs, by the warp, or by the tile.
  void k_tails() {
    for (const Type& type : request_.types) {
      RoundRobin<int64_t> few({2, 4, 7});
      RoundRobin<int64_t> many({16, 9, 33, 32});
      Sizes blocks = tile_edges(std::min<int64_t>(4096, 16384 / type.block_size), true);
      for (int64_t count = 1; count <= 17; ++count) blocks.push_back(count);
      // Even lengths off the tile, for kernels that load pairs or quads.
      if (!type.quantized()) blocks.insert(blocks.end(), {34, 36, 40, 66, 130, 260, 520, 1026});
      for (const int64_t count : blocks) {
        const int64_t k = count * type.block_size;
        const bool costly = k > 2100 && !request_.thorough();
        add(type, costly ? 4 : 8, 1, k);
        add(type, costly ? 3 : 7, few.next(), k);
        if (costly) {
          add(type, 4, 9, k);
        } else {
          add(type, 32, many.next(), k);
        }
      }
    }
  }

  /// Several tiles in every direction, whole and ragged.
  void corners() {
    for (const Type& type : request_.types) {
      add(type, 129, 65, 3 * std::max<int64_t>(type.block_size, 43));
      add(type, 128, 128, 512);
      for (const int64_t n : {1, 2, 64}) add(type, 1, n, 512);
      add(type, 65, 1, 6144);
      broadcast(add(type, 3, 1, 2048), {2, 3}, {3, 2});
    }
    for (const Type& type : families_) {
      add(type, 257, 259, 288);
      add(type, 256, 512, 256);
      add(type, 67, 131, 2080);
    }
  }

  /// All four dimensions are unequal, so a stride or an index from the wrong one shows.
  void layouts() {
    for (const Type& type : request_.types) {
      const bool family = std::ranges::count(families_, type) > 0;
      for (const int64_t n : {1, 4, 11, 32}) {
        if (family || n == 1 || n == 11) layouts_of(type, n == 32 ? 32 : 7, n, family);
      }
    }
  }

  void layouts_of(const Type& type, int64_t m, int64_t n, bool all) {
    const int64_t k = type.quantized() ? 96 : 64;
    broadcast(add(type, m, n, k), {2, 3}, {3, 2});
    broadcast(add(type, m, n, k), {1, 1}, {5, 1});
    for (const int64_t extra : {1, 8}) {
      stride(add(type, m, n, k), extra);
      MulMat& op = add(type, m, n, k);
      broadcast(op, {3, 2}, {2, 1});
      stride(op, extra);
    }
    add(type, m, n, k).type_b = type_named("f16");
    add(type, m, n, k).prec = Precision::f32;
    add(type, m, n, k).o = 3;
    Shape per = {0, 1, 2, 3};
    while (std::ranges::next_permutation(per).found) {
      if (per[0] != 0 && (type.quantized() || per[3] != 3)) continue;
      for (const Pair nr : {Pair{1, 1}, {2, 3}}) {
        if (!all && nr[0] == 1) continue;
        MulMat& op = add(type, m, n, k);
        broadcast(op, {3, 2}, nr);
        op.per = per;
      }
    }
    if (all) rarer_layouts(type, m, n, k);
  }

  void rarer_layouts(const Type& type, int64_t m, int64_t n, int64_t k) {
    // The stride of a dimension of 1 is never used, so kernels must not rely on it.
    for (const Pair bs : {Pair{1, 3}, {3, 1}, {1, 1}, {2, 3}}) {
      for (const Pair nr : {Pair{1, 1}, {1, 2}, {4, 1}, {12, 1}}) {
        broadcast(add(type, m, n, k), bs, nr);
        MulMat& op = add(type, m, n, k);
        broadcast(op, bs, nr);
        op.per = {0, 2, 1, 3};
      }
    }
    MulMat& half = add(type, m, n, k);
    broadcast(half, {3, 2}, {2, 1});
    half.type_b = type_named("f16");
    stride(half, 1);
    add(type, m, n, 4096).prec = Precision::f32;
    if (type.quantized()) return;
    MulMat& shared = add(type, m, n, k);
    broadcast(shared, {3, 2}, {2, 1});
    shared.type_b = type;
    shared.src_overlap = true;
  }

  /// The first rows of a longer cache, so that batches lie further apart than they are tall.
  void cache_slices() {
    for (const Type& type : families_) {
      for (const int64_t n : {1, 4, 11, 32}) {
        for (const Pair bs : {Pair{3, 1}, {3, 2}}) {
          MulMat& op = add(type, n == 32 ? 32 : 8, n, 64);
          broadcast(op, bs, {bs[1], 1});
          op.m_v = op.m + (bs[1] == 1 ? 16 : 1);
        }
      }
    }
  }

  /// Backends may send many heads to a batched BLAS call, which must honour their strides.
  void many_permuted_batches() {
    for (const Type& type : families_) {
      for (const int64_t n : {1, 9}) {
        for (const Shape per : {Shape{0, 2, 1, 3}, {0, 1, 3, 2}, {0, 3, 2, 1}}) {
          for (const Pair bs : {Pair{128, 1}, {1, 129}, {43, 3}}) {
            MulMat& op = add(type, 8, n, 32);
            op.bs = bs;
            op.per = per;
          }
        }
      }
    }
  }

  /// Each output is one product, so no contract is loose enough to hide a wrong weight in a sum.
  void single_weights() {
    for (const Type& type : request_.types) {
      const int64_t k = std::max<int64_t>(type.block_size, 96);
      for (const int64_t n : {int64_t{1}, int64_t{4}, k}) {
        MulMat& op = add(type, 32, n, k);
        op.nr[0] = (op.k + n - 1) / n;
        op.one_hot = true;
      }
      for (const int64_t n : {1, 9}) add(type, 8, n, 4099).one_hot = true;
    }
  }

  void device_sizes() {
    RoundRobin<Type> types(families_);
    RoundRobin<int64_t> columns({1, 9, 2});
    for (const int64_t m : device_edges(request_)) add(types.next(), m, columns.next(), 32);
  }

  /// One dimension is large and the others tiny.
  void launch_limits() {
    for (const char* name : {"f32", "f16", "q4_0"}) {
      const Type& type = type_named(name);
      for (const int64_t size : {int64_t{1025}, int64_t{65537}}) {
        add(type, 2, size, 32);
        for (const int64_t n : {1, 9}) {
          add(type, size, n, 32);
          add(type, 2, n, size);
          if (n > 1 && size > 1025 && !request_.thorough()) continue;
          add(type, 2, n, 32).bs = {size, 1};
          add(type, 2, n, 32).bs = {1, size};
          add(type, 2, n, 32).nr = {size, 1};
          add(type, 2, n, 32).nr = {1, size};
        }
      }
      add(type, 2, 1, 32).bs = {257, 256};
      add(type, 2, 17, 32).bs = {33, 63};
    }
  }

  /// Vocabularies are ragged, and feed-forward rows are long.
  void model_sizes() {
    RoundRobin<Type> types(families_);
    for (const int64_t vocabulary : {32000, 32001, 32032, 50257, 128256, 151936}) {
      add(types.next(), vocabulary, 1, 64);
      add(type_named("q8_0"), vocabulary, vocabulary < 60000 ? 9 : 2, 32);
    }
    for (const Type& type : request_.types) {
      for (const int64_t k : {11008, 14336, 28672}) add(type, 8, k == 11008 ? 17 : 1, k);
      if (!request_.thorough()) continue;
      for (const int64_t n : {1, 8, 512}) add(type, 4096, n, 4096);
    }
    // Offsets past 2^24, where a float stops counting.
    add(type_named("q4_0"), 4099, 1, 4128);
    add(type_named("f16"), 2051, 2, 4104);
  }

  /// Activations that come in the blocks which these weights' kernels take.
  void quantized_activations() {
    for (const char* name : {"q4_0", "q5_0", "q8_0", "iq4_nl", "mxfp4"}) {
      for (const int64_t n : {1, 3, 17})
        add(type_named(name), 19, n, 96).type_b = type_named("q8_0");
    }
    // A backend with no kernel for the pair decodes both, each with a decoder for its type.
    for (const Type& type : request_.types) {
      if (type.quantized()) add(type, 19, 5, whole_blocks(type, 96)).type_b = type_named("q8_0");
    }
  }

  /// Offsets past 2^31 bytes and elements.
  void wide_offsets() {
    for (const char* name : {"f16", "q8_0"}) {
      for (const int64_t n : {1, 9}) add(type_named(name), 131073, n, 16384);
    }
    add(type_named("f16"), 1024, 1, 4096).bs = {513, 1};
  }

  const SuiteRequest& request_;
  Types families_;
  std::vector<MulMat> cases_;
};

}  // namespace

std::vector<MulMat> MulMat::suite(const SuiteRequest& request) {
  return MulMatRules(request).build();
}

}  // namespace test_ops
