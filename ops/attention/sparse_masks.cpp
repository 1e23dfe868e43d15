// Stored seeds depend on every draw here, and on their order.
#include "ops/attention/sparse_masks.hpp"

#include <algorithm>

#include "ops/data/row_draws.hpp"

namespace test_ops {
namespace {

template <typename Change>
void change_mask_rows(const Sample& sample, uint16_t input, Change change) {
  const Tensor& mask = sample.input(input);
  std::vector<float> values(mask.shape[0]);
  for (int64_t row = 0; row < mask.rows(); ++row) {
    sample.codecs.read_row(mask, row, values);
    change(row, std::span(values));
    sample.codecs.write_row(mask, row, values);
  }
}

}  // namespace

std::vector<int64_t> open_columns(std::span<const float> row) {
  std::vector<int64_t> open;
  for (int64_t column = 0; column < std::ssize(row); ++column) {
    if (row[column] != masked) open.push_back(column);
  }
  return open;
}

void pad_lists(const Sample& sample, uint16_t lists) {
  const Tensor& tensor = sample.input(lists);
  const int64_t length = tensor.shape[0];
  Stream stream = sample.second_stream(lists);
  for (int64_t list = 0; list < tensor.rows(); ++list) {
    // A list that is full has a row in the last lane of its last tile.
    const int64_t used = stream.one_in(3) ? length : 1 + stream.below(length);
    const bool has_holes = sample.draw.profile == Profile::hard;
    for (int64_t column = 1; column < length; ++column) {
      if (column >= used || (has_holes && stream.one_in(16)))
        store(tensor.row(list) + column * tensor.strides[0], int32_t{-1});
    }
  }
}

void mask_padding(const Sample& sample, uint16_t mask, uint16_t lists) {
  const Tensor& numbers = sample.input(lists);
  const Layout& layout = sample.input(mask);
  change_mask_rows(sample, mask, [&](int64_t row, std::span<float> values) {
    const bool was_open = !open_columns(values).empty();
    for (int64_t list = layout.coordinates_of(row)[3]; list < numbers.rows();
         list += layout.shape[3]) {
      for (int64_t column = 0; column < std::ssize(values); ++column) {
        if (load<int32_t>(numbers.row(list) + column * numbers.strides[0]) < 0)
          values[column] = masked;
      }
    }
    // A wholly masked row is a case of its own. The first column is never padding.
    if (was_open && open_columns(values).empty()) values[0] = 0;
  });
}

void thin_mask(const Sample& sample, uint16_t mask, int64_t most) {
  Stream stream = sample.second_stream(mask);
  change_mask_rows(sample, mask, [&](int64_t /*row*/, std::span<float> values) {
    std::vector<int64_t> open = open_columns(values);
    // Most rows reach the bound, where a kernel's list of keys is full.
    const int64_t kept = stream.one_in(4) ? 1 + stream.below(most) : most;
    for (int64_t count = std::ssize(open); count > kept; --count) {
      std::swap(open[stream.below(count)], open[count - 1]);
      values[open[count - 1]] = masked;
    }
  });
}

}  // namespace test_ops
