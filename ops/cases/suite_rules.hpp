#pragma once

#include <cstdint>
#include <vector>

#include "ops/tensor/layout.hpp"

namespace test_ops {

/// Each of the first three holds the ones before it. `classic` is the kind of cases that
/// test-backend-ops has, which `selftest` scores beside ours. `timing` has model-sized cases for
/// `perf`.
enum class SuiteSize { quick, standard, thorough, classic, timing };

/// What a scheduler divides among devices, if the graphs run under one.
enum class Scheduling { none, layers, tensors };

struct SuiteRequest {
  SuiteSize size = SuiteSize::standard;
  /// The types that have a codec.
  Types types;
  /// The SMs or threads of the device under test; 0 if unknown.
  int64_t parallel_units = 0;
  /// Whether the backend takes any value of the key `memory`.
  bool arranges_memory = false;
  bool on_host = true;
  /// All the memory of a device; 0 if unknown.
  int64_t device_bytes = 0;
  Scheduling scheduling = Scheduling::none;

  bool thorough() const { return size == SuiteSize::thorough; }
};

using Sizes = std::vector<int64_t>;

/// One type for each family of kernels, which is enough for the costly rules; all, if thorough.
Types kernel_families(const SuiteRequest& request);

/// One below, at and one above each.
Sizes around(const Sizes& centres);

/// Around each power of two from 2 to `largest`, and around three times one where `dense`.
Sizes tile_edges(int64_t largest, bool dense);

/// Around small multiples of this device's parallel units, and of common GPUs' SM counts.
Sizes device_edges(const SuiteRequest& request);

/// Just past what a thread block, and then a grid's y or z, can hold.
inline const Sizes launch_edges = {1025, 65536, 65537, 70001};

/// For the ops that work row by row: short rows, in counts at each tile, device and launch edge.
std::vector<Shape> row_count_edges(const SuiteRequest& request, int64_t lanes);

/// Small tensors with one dimension at a tile or launch edge, and one whose dimensions all differ.
/// No row is shorter than `shortest_row`.
std::vector<Shape> edge_shapes(const SuiteRequest& request, int64_t shortest_row = 1);

/// An op's cases, by the smallest suite that has them.
template <typename P>
struct SuiteCases {
  std::vector<P> quick;
  std::vector<P> standard{};
  /// Of the size that a model has, for `perf` alone.
  std::vector<P> timing{};

  std::vector<P> of(const SuiteRequest& request) const {
    if (request.size == SuiteSize::timing) return timing;
    std::vector<P> cases = quick;
    if (request.size == SuiteSize::standard || request.thorough())
      cases.insert(cases.end(), standard.begin(), standard.end());
    return cases;
  }
};

/// Hands out choices in turn, which crosses two rules at the cost of one.
template <typename Value>
class RoundRobin {
 public:
  explicit RoundRobin(std::vector<Value> choices) : choices_(std::move(choices)) {}
  Value next() { return choices_[turn_++ % choices_.size()]; }

 private:
  std::vector<Value> choices_;
  size_t turn_ = 0;
};

}  // namespace test_ops
