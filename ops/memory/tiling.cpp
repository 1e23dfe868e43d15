#include "ops/memory/tiling.hpp"

#include <algorithm>

#include "ops/tensor/fill.hpp"

namespace test_ops {
namespace {

/// Goes through a tensor in the order of its memory, so that it can skip what lies outside a range.
class TileWalk {
 public:
  TileWalk(const Layout& whole, const Layout& tile, int64_t begin, int64_t end,
           const std::function<void(const TiledRun&)>& action)
      : block_bytes_(whole.type.block_bytes), begin_(begin), end_(end), action_(action) {
    for (size_t i = 0; i < whole.shape.size(); ++i) {
      const int64_t unit = i == 0 ? whole.type.block_size : 1;
      if (whole.shape[i] > unit && whole.strides[i] > 0)
        axes_.push_back({i, unit, whole.shape[i] / unit, whole.strides[i], tile.shape[i] / unit,
                         tile.strides[i]});
    }
    std::ranges::sort(axes_, std::greater(), &Axis::stride);
    int64_t extent = block_bytes_;
    for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
      axis->slice_extent = extent;
      extent += (axis->count - 1) * axis->stride;
    }
  }

  void visit(size_t depth, TiledRun run) const {
    if (depth == axes_.size()) {
      if (run.offset >= begin_ && run.offset < end_) action_(run);
      return;
    }
    const Axis& axis = axes_[depth];
    const bool is_dense =
        depth + 1 == axes_.size() && axis.stride == block_bytes_ && axis.tile_stride == axis.stride;
    const auto steps_to = [&](int64_t offset) {
      return std::clamp<int64_t>((offset - run.offset + axis.stride - 1) / axis.stride, 0,
                                 axis.count);
    };
    for (int64_t i = steps_to(begin_ - axis.slice_extent + 1), last = steps_to(end_); i < last;) {
      const int64_t within = i % axis.period;
      const int64_t together = is_dense ? std::min(axis.period - within, last - i) : 1;
      TiledRun inner{run.offset + i * axis.stride, run.tile_offset + within * axis.tile_stride,
                     together * block_bytes_, run.copy};
      inner.copy[axis.number] = (i - within) * axis.unit;
      visit(depth + 1, inner);
      i += together;
    }
  }

 private:
  /// Counts are of blocks, which hold `unit` elements along it.
  struct Axis {
    size_t number;
    int64_t unit;
    int64_t count;
    int64_t stride;
    int64_t period;
    int64_t tile_stride;
    int64_t slice_extent = 0;
  };

  std::vector<Axis> axes_;
  int64_t block_bytes_;
  int64_t begin_;
  int64_t end_;
  const std::function<void(const TiledRun&)>& action_;
};

/// The open columns keep their order, which the errors of a running soft max depend on.
void spread_mask(const View& whole, const View& tile, const std::byte* tile_storage,
                 const StoragePart& part) {
  const uint32_t minus_infinity = whole.layout.type.name == "f16" ? 0xFC00FC00 : 0xFF800000;
  for_each_tiled_run(whole, whole, part.begin, part.end(), [&](const TiledRun& run) {
    fill_with(minus_infinity, part.bytes.data(), run.offset - part.begin, run.bytes);
  });
  const int64_t period = tile.layout.shape[0];
  const int64_t copies = whole.layout.shape[0] / period;
  const int64_t columns = period % mask_run_columns == 0 ? mask_run_columns : 1;
  for (int64_t first = 0; first < period; first += columns) {
    const int64_t copy = ((first + columns) * copies - 1) / period;
    const Shape shape = {columns, INT64_MAX, INT64_MAX, INT64_MAX};
    repeat_tensor(box_of(whole, {copy * period + first, 0, 0, 0}, shape),
                  box_of(tile, {first, 0, 0, 0}, shape), tile_storage, part);
  }
}

}  // namespace

void for_each_tiled_run(const View& whole, const View& tile, int64_t begin, int64_t end,
                        const std::function<void(const TiledRun&)>& action) {
  TileWalk(whole.layout, tile.layout, begin, end, action)
      .visit(0, {whole.offset, tile.offset, whole.layout.type.block_bytes, {}});
}

View box_of(View view, const Shape& first, const Shape& shape) {
  Layout& layout = view.layout;
  for (size_t i = 0; i < shape.size(); ++i) {
    view.offset += first[i] / (i == 0 ? layout.type.block_size : 1) * layout.strides[i];
    layout.shape[i] = std::min(shape[i], layout.shape[i] - first[i]);
  }
  return view;
}

void repeat_tensor(const View& whole, const View& tile, const std::byte* tile_storage,
                   const StoragePart& part) {
  if (whole.storage != part.storage) return;
  for_each_tiled_run(whole, tile, part.begin, part.end(), [&](const TiledRun& run) {
    std::memcpy(part.at(run.offset), tile_storage + run.tile_offset, run.bytes);
  });
}

void repeat_inputs(const Graph& whole, const Graph& tile, const Operands& of_tile,
                   const StoragePart& part) {
  for (size_t i = 0; i < whole.inputs.size(); ++i) {
    const std::optional<View>& input = whole.inputs[i];
    if (!input || input->storage != part.storage) continue;
    const View& small = tile.inputs[i].value();
    const bool spreads = input == mask_of(whole) && input->layout.shape[0] > small.layout.shape[0];
    (spreads ? spread_mask : repeat_tensor)(*input, small, of_tile.storages[part.storage], part);
  }
}

std::optional<View> mask_of(const Graph& graph) {
  const Node* node = graph.sole_node();
  const auto operand = node == nullptr ? std::nullopt : node->op->operand_with(OperandRole::mask);
  return operand && node->has(*operand) ? node->inputs[*operand] : std::nullopt;
}

}  // namespace test_ops
