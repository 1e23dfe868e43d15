#include "backends/ggml/watch/windows/tensor_bytes.hpp"

#include <bit>
#include <limits>
#include <memory>

#include "backends/ggml/watch/nodes.hpp"
#include "backends/ggml/watch/windows/set_weights.hpp"
#include "ops/tensor/half.hpp"
#include "ops/tensor/layout.hpp"

namespace test_ops::watch {
namespace {

bool can_read_parts(const Tensor* tensor) {
  return !may_be_rearranged(tensor) || is_remembered(tensor);
}

void copy_out(const Tensor* tensor, size_t offset, std::span<std::byte> room) {
  const ProgramGgml& ggml = program_ggml();
  if (is_on_host(tensor)) {
    std::copy_n(static_cast<const std::byte*>(tensor->data) + offset, room.size(), room.data());
    return;
  }
  const bool rearranged = may_be_rearranged(tensor);
  if (rearranged && recall_weights(tensor, room, offset)) return;
  if (!can_be_read_back(tensor)) throw Unreadable("its weights cannot be read back");
  if (!rearranged) return ggml.backend_tensor_get(tensor, room.data(), offset, room.size());
  std::vector<std::byte> all(ggml.nbytes(storage_of(tensor)));
  ggml.backend_tensor_get(storage_of(tensor), all.data(), 0, all.size());
  std::copy_n(all.data() + tensor->view_offs + offset, room.size(), room.data());
}

/// Calls `action(offset)` for each picked row.
void for_each_row(const Tensor* tensor, const Picks& picks, auto action) {
  const auto count = [&](size_t axis) {
    return picks[axis].empty() ? tensor->ne[axis] : std::ssize(picks[axis]);
  };
  const auto offset = [&](size_t axis, int64_t i) {
    return (picks[axis].empty() ? i : picks[axis][i]) * tensor->nb[axis];
  };
  for (int64_t i3 = 0; i3 < count(3); ++i3) {
    for (int64_t i2 = 0; i2 < count(2); ++i2) {
      for (int64_t i1 = 0; i1 < count(1); ++i1)
        action(offset(3, i3) + offset(2, i2) + offset(1, i1));
    }
  }
}

/// Sizes are compared by their bits, which the compiler can do many at a time.
template <typename Bits>
Bits scan_bits(const Tensor* tensor, const std::byte* data, Bits infinity, Scan& scan) {
  const auto size_at = [](const std::byte* at) {
    return static_cast<Bits>(load<Bits>(at) & std::numeric_limits<Bits>::max());
  };
  Bits largest = 0;
  int64_t row = 0;
  for_each_row(tensor, {}, [&](size_t offset) {
    const Bits earlier = largest;
    Bits in_row = tensor->nb[0] == sizeof(Bits) ? 0 : infinity;
    for (int64_t i = 0, end = in_row == 0 ? tensor->ne[0] : 0; i < end; ++i)
      in_row = std::max(in_row, size_at(data + offset + i * sizeof(Bits)));
    if (in_row < infinity) largest = std::max(largest, in_row);
    for (int64_t i = 0; in_row >= infinity && i < tensor->ne[0]; ++i) {
      const Bits size = size_at(data + offset + i * tensor->nb[0]);
      if (size < infinity) largest = std::max(largest, size);
      if (size >= infinity && !scan.non_finite) scan.non_finite = {row, i};
      if (size > infinity) scan.has_nan = true;
    }
    if (largest > earlier) scan.row_of_largest = row;
    ++row;
  });
  return largest;
}

/// Memory of a tensor's extent, in which only the picked rows are filled.
std::unique_ptr<std::byte[]> read_rows(const Tensor* tensor, const Picks& picks) {
  const ggml::TypeTraits& type = type_of(tensor);
  const size_t row_extent = (tensor->ne[0] / type.blck_size - 1) * tensor->nb[0] + type.type_size;
  Ranges rows;
  for_each_row(tensor, picks, [&](size_t offset) { rows.push_back({offset, row_extent}); });
  auto room = std::make_unique_for_overwrite<std::byte[]>(program_ggml().nbytes(tensor));
  for (const auto [offset, size] : coalesced(tensor, std::move(rows)))
    copy_out(tensor, offset, {&room[offset], size});
  return room;
}

}  // namespace

Ranges coalesced(const Tensor* tensor, Ranges ranges) {
  if (!can_read_parts(tensor)) return extent_of(tensor);
  // A read from a device or a file costs about as much as this many bytes more.
  const size_t cost_of_read = is_on_host(tensor) ? 64 : 8192;
  std::ranges::sort(ranges, {}, &Range::offset);
  Ranges joined;
  for (const auto [offset, size] : ranges) {
    if (joined.empty() || offset > joined.back().offset + joined.back().size + cost_of_read)
      joined.push_back({offset, 0});
    Range& last = joined.back();
    last.size = std::max(last.size, offset + size - last.offset);
  }
  return joined;
}

std::vector<std::byte> read_ranges(const Tensor* tensor, const Ranges& ranges) {
  std::vector<std::byte> bytes;
  for (const auto [offset, size] : ranges) {
    bytes.resize(bytes.size() + size);
    copy_out(tensor, offset, std::span(bytes).last(size));
  }
  return bytes;
}

void write_ranges(const Tensor* tensor, const Ranges& ranges, std::span<const std::byte> bytes) {
  for (const auto [offset, size] : ranges) {
    if (is_on_host(tensor)) {
      std::copy_n(bytes.data(), size, static_cast<std::byte*>(tensor->data) + offset);
    } else {
      program_ggml().backend_tensor_set(const_cast<Tensor*>(tensor), bytes.data(), offset, size);
    }
    bytes = bytes.subspan(size);
  }
}

bool can_be_rewritten(const Tensor* tensor) {
  return can_be_read_back(tensor) && !may_be_rearranged(tensor);
}

void TensorBytes::preserve(const Tensor* tensor) {
  if (!preserved_.contains(tensor)) preserved_[tensor] = read_ranges(tensor, extent_of(tensor));
}

void TensorBytes::prepare_for_parts(const Tensor* tensor) {
  if (!can_read_parts(tensor) && can_be_read_back(tensor)) preserve(tensor);
}

const std::byte* TensorBytes::whole(const Tensor* tensor, std::vector<std::byte>& room) const {
  if (const auto kept = preserved_.find(tensor); kept != preserved_.end())
    return kept->second.data();
  if (is_on_host(tensor)) return static_cast<const std::byte*>(tensor->data);
  room = read_ranges(tensor, extent_of(tensor));
  return room.data();
}

std::vector<std::byte> TensorBytes::packed(const Tensor* tensor, const Picks& picks) const {
  const ggml::TypeTraits& type = type_of(tensor);
  const Shape shape = picked_shape(std::to_array(tensor->ne), picks);
  const size_t row_bytes = shape[0] / type.blck_size * type.type_size;
  const bool is_at_hand = is_on_host(tensor) || preserved_.contains(tensor);
  const std::unique_ptr<std::byte[]> read = is_at_hand ? nullptr : read_rows(tensor, picks);
  std::vector<std::byte> unused;
  const std::byte* data = is_at_hand ? whole(tensor, unused) : read.get();
  std::vector<std::byte> result(shape[1] * shape[2] * shape[3] * row_bytes);
  std::byte* next = result.data();
  for_each_row(tensor, picks, [&](size_t offset) {
    const std::byte* row = data + offset;
    if (picks[0].empty() && tensor->nb[0] == type.type_size) {
      next = std::copy_n(row, row_bytes, next);
      return;
    }
    for (int64_t i = 0; i < shape[0] / type.blck_size; ++i)
      next = std::copy_n(row + (picks[0].empty() ? i : picks[0][i]) * tensor->nb[0], type.type_size,
                         next);
  });
  return result;
}

std::vector<std::byte> TensorBytes::listed_rows(const Tensor* tensor, const Tensor* lists) const {
  const std::vector<int64_t> numbers = integers(lists);
  if (std::ranges::max(numbers) >= tensor->ne[1])
    throw Unreadable("its row numbers lie outside its table");
  std::vector<std::byte> result;
  for (auto list = numbers.begin(); list != numbers.end(); list += lists->ne[0]) {
    Picks picks;
    for (const int64_t row : std::span(list, lists->ne[0]))
      picks[1].push_back(std::max<int64_t>(row, 0));
    const std::vector<std::byte> rows = packed(tensor, picks);
    result.insert(result.end(), rows.begin(), rows.end());
  }
  return result;
}

std::vector<int64_t> TensorBytes::integers(const Tensor* tensor, const Picks& picks) const {
  const std::vector<std::byte> bytes = packed(tensor, picks);
  const size_t width = type_of(tensor).type_size;
  std::vector<int64_t> numbers;
  for (size_t at = 0; at < bytes.size() && width >= sizeof(int32_t); at += width)
    numbers.push_back(width == sizeof(int64_t) ? load<int64_t>(&bytes[at])
                                               : load<int32_t>(&bytes[at]));
  return numbers;
}

Scan TensorBytes::scan(const Tensor* tensor) const {
  const std::string_view type = type_of(tensor).type_name;
  std::vector<std::byte> room;
  Scan scan;
  if (type == "f32")
    scan.largest =
        std::bit_cast<float>(scan_bits<int32_t>(tensor, whole(tensor, room), 0x7F800000, scan));
  if (type == "f16")
    scan.largest = from_f16(scan_bits<int16_t>(tensor, whole(tensor, room), 0x7C00, scan));
  return scan;
}

}  // namespace test_ops::watch
