#include "tolerances/error_pattern.hpp"

#include <fmt/format.h>

#include <set>

#include "ops/plural.hpp"

namespace test_ops {
namespace {

/// The indices of the wrong outputs along one dimension.
class AxisPattern {
 public:
  AxisPattern(const OutputGrid& grid, size_t axis, const std::vector<Shape>& wrong)
      : noun_(grid.axes[axis].noun),
        index_(grid.axes[axis].index),
        size_(grid.whole[axis]),
        judged_(grid.picks[axis]),
        outputs_(wrong.size()) {
    for (const Shape& point : wrong) hit_.insert(point[axis]);
    if (!judged_.empty()) return;
    for (int64_t point = 0; point < size_; ++point) judged_.push_back(point);
  }

  std::optional<Region> region() const {
    if (hit_.size() == judged_.size()) return std::nullopt;
    const int64_t low = *hit_.begin();
    const int64_t high = *hit_.rbegin();
    if (low == high) {
      const char* which = high == size_ - 1 ? "the last" : low == 0 ? "the first" : "one";
      // One wrong output must lie somewhere.
      if (outputs_ == 1 && (size_ < 8 || (low > 0 && high < size_ - 1))) return std::nullopt;
      return Region{fmt::format("{} {}", which, noun_), fmt::format("{}={}", index_, low)};
    }
    if (high == size_ - 1 && is_telling([&](int64_t point) { return point >= low; }))
      return Region{
          2 * low >= size_ ? "the tail" : fmt::format("the {} after the first ones", plural(noun_)),
          fmt::format("{}>={}", index_, low)};
    if (low == 0 && is_telling([&](int64_t point) { return point <= high; }))
      return Region{fmt::format("the first {}", plural(noun_)),
                    fmt::format("{}<={}", index_, high)};
    return periodic_region();
  }

 private:
  /// Whether the wrong outputs fill a region, or else would hardly all lie in it by chance.
  bool is_telling(auto holds) const {
    const auto inside = static_cast<double>(std::ranges::count_if(judged_, holds));
    const auto hits = static_cast<double>(hit_.size());
    const double share = inside / static_cast<double>(judged_.size());
    return share < 1 && (hits == inside || std::pow(share, hits - 1) < 1e-3);
  }

  std::optional<Region> periodic_region() const {
    for (const int64_t period : {2, 3, 4, 8, 16, 32, 64, 128, 256}) {
      if (*hit_.rbegin() - *hit_.begin() < period) break;
      std::set<int64_t> rests;
      for (const int64_t point : hit_) rests.insert(point % period);
      const int64_t first = *rests.begin();
      const int64_t last = *rests.rbegin();
      const bool repeats = hit_.size() >= 2 * rests.size() + (period > 4 ? 1 : 0);
      if (!repeats || !is_telling([&](int64_t point) {
            return point % period >= first && point % period <= last;
          }))
        continue;
      return Region{fmt::format("{} of every {} {}", last - first + 1, period, plural(noun_)),
                    first == last
                        ? fmt::format("{}%{}={}", index_, period, first)
                        : fmt::format("{}%{} from {} to {}", index_, period, first, last)};
    }
    return std::nullopt;
  }

  std::string_view noun_;
  std::string_view index_;
  int64_t size_;
  std::vector<int64_t> judged_;
  size_t outputs_;
  std::set<int64_t> hit_;
};

}  // namespace

std::vector<Region> wrong_regions(const OutputGrid& grid, const std::vector<int64_t>& wrong) {
  std::vector<Shape> points;
  for (const int64_t index : wrong) points.push_back(grid.coordinates_of(index));
  std::vector<Region> regions;
  for (size_t axis = 0; axis < grid.whole.size() && !wrong.empty(); ++axis) {
    if (const auto region = AxisPattern(grid, axis, points).region()) regions.push_back(*region);
  }
  return regions;
}

}  // namespace test_ops
