#include <algorithm>
#include <cmath>

#include "backends/faulty/fault.hpp"

namespace test_ops {
namespace {

int64_t search_from(float best, int64_t position, std::span<const float> row) {
  for (int64_t lane = 0; lane < std::ssize(row); ++lane) {
    if (row[lane] > best) {
      best = row[lane];
      position = lane;
    }
  }
  return position;
}

/// Each lane that holds the maximum ORs its position into the result.
int64_t merge_peaks(std::span<const float> row) {
  const float maximum = std::ranges::max(row);
  int64_t position = 0;
  for (int64_t lane = 0; lane < std::ssize(row); ++lane) {
    if (row[lane] == maximum) position |= lane;
  }
  return position;
}

}  // namespace

void add_argmax_faults(std::vector<Fault>& faults) {
  using Search = kernels::ArgmaxCall;
  using Row = std::span<const float>;
  FaultList<Search> list(faults);
  const auto searching = [](int64_t (*search)(Row)) {
    return [search](const Search& c) { kernels::search_rows(c, search); };
  };
  list.add("peak-above-zero", "soft-max range", "the search starts from a value of zero",
           FaultList<Search>::always, searching([](Row x) { return search_from(0, 0, x); }));
  list.add("no-peak", "masks", "gives -1 for a row of -inf", FaultList<Search>::always,
           searching([](Row x) { return search_from(-INFINITY, -1, x); }));
  list.add("mixed-ties", "race", "equal maxima all write their positions, and the bits mix",
           FaultList<Search>::always, searching(merge_peaks));
  list.add(
      "16-bit-peak", "narrow counter", "keeps positions in 16 bits",
      [](const Search& c) { return c.lanes > 65536; },
      searching([](Row x) { return kernels::find_peak(x) % 65536; }));
  list.add(
      "peak-in-last-lane", "tile tail", "takes lanes in pairs, and drops an odd one",
      [](const Search& c) { return c.lanes > 1 && c.lanes % 2 == 1; },
      searching([](Row x) { return kernels::find_peak(x.first(x.size() - 1)); }));
}

}  // namespace test_ops
