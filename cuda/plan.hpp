#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cuda/shared_with_cpu/calls.hpp"

// Launch planning. Pure host code, so that it is tested without a GPU.
namespace test_ops::kernels {

struct DeviceTraits {
  int sm_count = 1;
  /// Ten times the compute capability: of the GPU, or of the code compiled for it if that is older.
  int cc = 90;
  /// The most shared memory that one block may have.
  int64_t shared_bytes = 227 << 10;
  /// The matrix instructions that only sm_90a has.
  bool has_warpgroups = false;

  bool has_dp4a() const { return cc >= 61; }
  bool has_tensor_cores() const { return cc >= 80; }
  bool overlaps_launches() const { return cc >= 90; }
};

inline constexpr int warp_size = 32;
inline constexpr int max_vector_columns = 8;
/// The weights of a row that the stream paths take at a time: whole blocks in every format.
inline constexpr int stream_turn = 256;
inline constexpr int stream_shared_bytes = 182 << 10;

TEST_OPS_SHARED constexpr int64_t tiles_of(int64_t count, int64_t tile) {
  return (count + tile - 1) / tile;
}

enum class MulMatPath {
  vector_dp4a,
  vector_bytes,
  vector_float,
  vector_half,
  stream_dp4a,
  stream_mma,
  mma_int8,
  mma_f16,
  cublas_f16,
  cublas_bf16,
  cublas_f32
};
MulMatPath plan_mul_mat(const DeviceTraits& device, const MulMatCall& call);
const char* path_name(MulMatPath path);

/// Whether every row starts on 16 bytes and is a whole number of runs of 8 adjacent floats.
bool has_aligned_rows(const Operand& operand, int64_t k);

enum class RoutedPath { plain, vector, expert_tiles };
inline constexpr int most_sorted_experts = 4096;
inline constexpr int expert_tiles_shared_bytes = 144 << 10;
RoutedPath plan_mul_mat_id(const DeviceTraits& device, const MulMatIdCall& call);

enum class AttentionPath { plain, few_queries, many_queries };

// The queries that a thread block takes, and the keys that it takes at a time.
inline constexpr int few_queries_tile = 8;
inline constexpr int few_queries_keys = 64;
inline constexpr int many_queries_tile = 128;
inline constexpr int many_queries_keys = 128;

/// Where the tiles of queries would leave SMs idle, the keys are split into parts.
struct AttentionPlan {
  AttentionPath path = AttentionPath::plain;
  int cache_heads = 1;
  /// Of the queries that share a cache.
  int tiles = 1;
  int parts = 1;
  int part_keys = 0;
  unsigned blocks = 0;
};
AttentionPlan plan_attention(const DeviceTraits& device, const AttentionCall& call);
const char* path_name(const AttentionPlan& plan);

inline constexpr int norm_lanes_per_thread = 16;
/// The threads that hold a row in their registers; 0 for a row that is too long, or not aligned.
int plan_rms_norm(const RmsNormCall& call);

/// A row is held in the registers of a warp or of a block, or else is read twice.
struct SoftMaxPlan {
  int threads_per_row;
  /// 0 for a row too long for registers.
  int lanes_per_thread;
};
SoftMaxPlan plan_soft_max(int64_t lanes);
const char* path_name(const SoftMaxPlan& plan);

/// Blocks for a grid-stride loop over `items`: at least one, and only ever along x, the one grid
/// dimension that may pass 65,535.
unsigned grid_blocks(const DeviceTraits& device, int64_t items, int64_t items_per_block,
                     int blocks_per_sm = 64);

struct RowRange {
  int64_t first = 0;
  int64_t count = 0;
};

inline constexpr int64_t split_tile_rows = 64;

/// Deals whole tiles of rows in proportion to `shares`. A device with no share gets no rows.
std::vector<RowRange> split_rows(int64_t rows, const std::vector<double>& shares);

/// What to tell the user when a binary built for `compiled` has no code for a GPU.
std::string missing_code_message(int cc, const std::string& compiled);

}  // namespace test_ops::kernels
