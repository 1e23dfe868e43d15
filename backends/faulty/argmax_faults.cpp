#include <algorithm>
#include <cmath>

#include "backends/faulty/fault.hpp"

namespace test_ops {

void add_argmax_faults(std::vector<Fault>& faults) {
  using Search = kernels::ArgmaxCall;
  using Row = std::span<const float>;
  FaultList<Search> list(faults);
  const auto searching = [](int64_t (*search)(Row)) {
    return [search](const Search& c) { kernels::search_rows(c, search); };
  };
  list.add("peak-above-zero", "soft-max range", "the search starts from a value of zero",
           FaultList<Search>::always,
           searching([](Row x) { return std::ranges::max(x) > 0 ? kernels::find_peak(x) : 0; }));
  list.add("no-peak", "masks", "gives -1 for a row of -inf", FaultList<Search>::always,
           searching(
               [](Row x) { return std::ranges::max(x) > -INFINITY ? kernels::find_peak(x) : -1; }));
  list.add("mixed-ties", "race", "equal maxima all write their positions, and the bits mix",
           FaultList<Search>::always, searching([](Row x) {
             return kernels::find_peak(x) | (std::ranges::max_element(x) - x.begin());
           }));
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
