#include "ops/cases/derived/size_keys.hpp"

#include <bit>
#include <cmath>
#include <set>

#include "ops/cases/covering/pairs.hpp"

namespace test_ops {
namespace {

using Numbers = std::vector<SizeKey::Number>;
/// Pairs of a tensor and an axis.
using Dimensions = std::set<std::pair<size_t, size_t>>;

Case with_numbers(Case subject, const Numbers& numbers, int64_t value) {
  const Fields fields = fields_of(subject);
  for (const auto& [field, index] : numbers) fields[field].integers()[index] = value;
  return subject;
}

/// A size that is too small for another may leave the result empty, and any kernel would pass.
bool has_result_to_judge(const Case& subject) {
  return work_if_judged(subject) < INFINITY && graph_of(subject).output_elements() > 0;
}

/// The dimensions that grow if the numbers double. None if one shrinks, as the result does under a
/// wider window; no value if the op refuses it.
std::optional<Dimensions> effect_of(const Case& subject, const Graph& before,
                                    const Numbers& numbers, int64_t value) {
  const Case doubled = with_numbers(subject, numbers, 2 * value);
  if (work_if_judged(doubled) == INFINITY) return std::nullopt;
  const Inputs small = arranged_tensors(before);
  const Inputs large = arranged_tensors(graph_of(doubled));
  Dimensions changed;
  for (size_t tensor = 0; small.size() == large.size() && tensor < small.size(); ++tensor) {
    const std::optional<View>& from = small[tensor];
    const std::optional<View>& to = large[tensor];
    if (!from || !to) continue;
    for (size_t axis = 0; axis < from->layout.shape.size(); ++axis) {
      if (to->layout.shape[axis] < from->layout.shape[axis]) return Dimensions{};
      if (to->layout.shape[axis] > from->layout.shape[axis]) changed.emplace(tensor, axis);
    }
  }
  // Padding lengthens the result alone.
  const bool has_input = !changed.empty() && changed.begin()->first + 1 < small.size();
  return has_input ? changed : Dimensions{};
}

std::vector<std::pair<SizeKey::Number, int64_t>> counts_among(const Fields& fields) {
  std::vector<std::pair<SizeKey::Number, int64_t>> counts;
  for (size_t field = 0; field < fields.size(); ++field) {
    const Field& own = fields[field];
    if (!own.choices.empty() || own.compiled_in || own.is_order()) continue;
    for (size_t index = 0; index < own.integers().size(); ++index) {
      if (own.integers()[index] > 0) counts.push_back({{field, index}, own.integers()[index]});
    }
  }
  return counts;
}

/// A number alone, then with one of its equals, then with two: channels must often agree.
std::vector<Numbers> groups_around(const SizeKey::Number& own, const Numbers& equals) {
  std::vector<Numbers> groups = {{own}};
  for (const auto& other : equals) groups.push_back({own, other});
  for (size_t i = 0; i < equals.size(); ++i) {
    for (size_t j = 0; j < i; ++j) groups.push_back({own, equals[j], equals[i]});
  }
  return groups;
}

Sizes sizes_from(int64_t size, Roundness roundness) {
  if (size < 4) return {size};
  Sizes sizes;
  // Blocks of 32 or 256 make their own tail, by an odd count.
  for (const int64_t unit : {1, 2, 4, 32, 64, 128, 256}) {
    const int64_t count = (size + unit - 1) / unit;
    if (roundness == Roundness::ragged) sizes.push_back((count | 1) * unit);
  }
  for (const int64_t least : {1, 32, 256})
    sizes.push_back(static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max(size, least))));
  return sizes;
}

}  // namespace

int64_t SizeKey::value_in(Case& subject) const {
  return fields_of(subject)[numbers[0].field].integers()[numbers[0].index];
}

std::vector<SizeKey> size_keys(const Case& subject) {
  Case copy = subject;
  const Fields fields = fields_of(copy);
  const Graph graph = graph_of(subject);
  const auto counts = counts_among(fields);
  std::vector<std::pair<SizeKey, Dimensions>> found;
  for (const auto& [number, value] : counts) {
    Numbers equals;
    for (const auto& [other, other_value] : counts) {
      if (&other != &number && other_value == value) equals.push_back(other);
    }
    for (const Numbers& group : groups_around(number, equals)) {
      const std::optional<Dimensions> effect = effect_of(subject, graph, group, value);
      if (!effect) continue;
      if (!effect->empty())
        found.push_back(
            {{group, effect->begin()->second, fields[number.field].picks_kernel}, *effect});
      break;
    }
  }
  // A count of repeats moves only some of the dimensions that a size does, and stays as it is.
  std::vector<SizeKey> keys;
  for (const auto& own : found) {
    const auto covers_it = [&](const auto& other) {
      return std::ranges::includes(other.second, own.second) &&
             (other.second != own.second || &other < &own);
    };
    if (std::ranges::none_of(found, covers_it)) keys.push_back(own.first);
  }
  return keys;
}

bool set_size(Case& subject, const SizeKey& key, int64_t size, Roundness roundness) {
  for (const int64_t tried : sizes_from(size, roundness)) {
    Case changed = with_numbers(subject, key.numbers, tried);
    if (!has_result_to_judge(changed)) continue;
    subject = std::move(changed);
    return true;
  }
  return false;
}

Case with_size(const Case& subject, const SizeKey& key, int64_t size) {
  return with_numbers(subject, key.numbers, size);
}

Case with_least_counts(Case subject, const std::vector<SizeKey>& keys) {
  for (const auto& [number, value] : counts_among(fields_of(subject))) {
    const auto holds_it = [&own = number](const SizeKey& key) {
      return std::ranges::count(key.numbers, own) > 0;
    };
    Case changed = with_numbers(subject, {number}, 2);
    if (value > 2 && std::ranges::none_of(keys, holds_it) && has_result_to_judge(changed))
      subject = std::move(changed);
  }
  return subject;
}

Case with_least_sizes(Case subject, const std::vector<SizeKey>& keys) {
  for (const SizeKey& key : keys) {
    std::set<int64_t> taken;
    for (const auto& [number, value] : counts_among(fields_of(subject))) taken.insert(value);
    int64_t size = 5;
    while (size < key.value_in(subject) &&
           (taken.contains(size) || !set_size(subject, key, size, Roundness::ragged)))
      size += size < 16 ? 2 : size + 1;
  }
  return subject;
}

Case with_sizes(Case subject, const std::vector<SizeKey>& keys, const Shape& sizes,
                Roundness roundness, double most_work) {
  // Equal sizes would hide a kernel that takes one for another.
  Shape earlier{};
  for (const SizeKey& key : keys) {
    const int64_t size = sizes[key.axis];
    const int64_t apart = roundness == Roundness::ragged && size > 3 ? 2 * earlier[key.axis]++ : 0;
    set_size(subject, key, size + apart, roundness);
  }
  // The outer sizes give way first, since tiles lie along the inner ones.
  for (size_t axis = sizes.size(); axis-- > 0;) {
    for (const SizeKey& key : keys) {
      if (key.axis == axis && work_of(subject) > most_work && key.value_in(subject) > 2)
        set_size(subject, key, std::max<int64_t>(key.value_in(subject) / 4, 2), roundness);
    }
  }
  return subject;
}

Case grown(Case subject, const std::vector<SizeKey>& keys, Roundness roundness, double most_work,
           uint64_t most_slices) {
  // A view's parent is drawn and moved whole, which the case's work does not count.
  constexpr int64_t most_bytes = 128 << 20;
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    for (const SizeKey& key : keys) {
      Case larger = subject;
      const auto size = 2 * std::bit_floor<uint64_t>(key.value_in(subject));
      if (key.axis > 1 && size > most_slices) continue;
      if (!set_size(larger, key, static_cast<int64_t>(size), roundness) ||
          work_of(larger) > most_work || graph_of(larger).bytes() > most_bytes)
        continue;
      subject = std::move(larger);
      has_grown = true;
    }
  }
  return subject;
}

}  // namespace test_ops
