// The SOFT_MAX cases of each suite. Each rule hunts one kind of bug.

#include "ops/reduction/soft_max.hpp"

namespace test_ops {
namespace {

using SoftMaxCases = std::vector<SoftMax>;

/// Every combination of mask type, sinks, ALiBi and working in place.
SoftMaxCases feature_combinations() {
  SoftMaxCases combinations;
  for (const bool inplace : {false, true}) {
    for (const bool sinks : {false, true}) {
      const SoftMax plain{.sinks = sinks, .scale = sinks == inplace ? 1 : 0.1F, .inplace = inplace};
      combinations.push_back(plain);
      for (const char* mask_type : {"f32", "f16"}) {
        for (const float max_bias : {0.0F, 8.0F}) {
          SoftMax& op = combinations.emplace_back(plain);
          op.mask = true;
          op.m_prec = type_named(mask_type);
          op.max_bias = max_bias;
          op.scale = mask_type == std::string_view("f16") ? 0.125F : plain.scale;
        }
      }
    }
  }
  return combinations;
}

void add_shaped(SoftMaxCases& cases, SoftMax op, const Shape& ne, const Pair& nr23 = {1, 1}) {
  op.ne = ne;
  op.nr23 = nr23;
  cases.push_back(op);
}

void add_classic_soft_max(SoftMaxCases& cases) {
  for (const SoftMax& op : feature_combinations()) {
    for (const int64_t lanes : {15, 16, 1023, 1024}) add_shaped(cases, op, {lanes, 16, 1, 1});
    add_shaped(cases, op, {15, 15, 1, 1}, {2, 3});
    add_shaped(cases, op, {16, 2, 32, 1});
  }
  for (const int64_t lanes : {200000, 200001}) add_shaped(cases, {}, {lanes, 1, 1, 1});
}

/// Warp, block and long-row paths, and their tails. Ten rows hold each style of hard data twice.
void add_row_lengths(SoftMaxCases& cases, const SuiteRequest& request) {
  RoundRobin<SoftMax> features(feature_combinations());
  for (const int64_t lanes : tile_edges(request.thorough() ? 1 << 20 : 1 << 16, true)) {
    const int64_t rows = lanes > 8200 ? 5 : 10;
    add_shaped(cases, {}, {lanes, rows, 1, 1});
    add_shaped(cases, features.next(), {lanes, rows, 1, 1});
    if (lanes > 4100) continue;
    for (int i = 0; i < 2; ++i) add_shaped(cases, features.next(), {lanes, 5, 3, 1});
  }
  for (const int64_t vocabulary : {32000, 32001, 50257, 128256, 151936, 262147}) {
    add_shaped(cases, {}, {vocabulary, 5, 1, 1});
    add_shaped(cases, features.next(), {vocabulary, 1, 1, 1});
  }
}

/// Slopes change formula past the largest power of two, and masks repeat over heads and batches.
void add_heads(SoftMaxCases& cases) {
  for (const SoftMax& op : feature_combinations()) {
    for (const int64_t heads : {2, 3, 8, 12, 40, 71}) add_shaped(cases, op, {19, 2, heads, 1});
    add_shaped(cases, op, {33, 5, 1, 1}, {12, 2});
    add_shaped(cases, op, {33, 1, 3, 2}, {2, 3});
    add_shaped(cases, op, {33, 5, 1, 3}, {4, 1});
    add_shaped(cases, op, {1030, 3, 2, 2}, {3, 2});
  }
}

void add_row_counts(SoftMaxCases& cases, const SuiteRequest& request) {
  RoundRobin<SoftMax> features(feature_combinations());
  for (const Sizes& counts : {tile_edges(512, false), device_edges(request)}) {
    for (const int64_t rows : counts) add_shaped(cases, features.next(), {9, rows, 1, 1});
  }
  for (const int64_t size : launch_edges) {
    for (size_t axis = 1; axis < 4; ++axis) {
      Shape ne = {3, 1, 1, 1};
      ne[axis] = size;
      add_shaped(cases, {.mask = size % 2 == 1}, ne);
    }
  }
}

}  // namespace

std::vector<SoftMax> SoftMax::suite(const SuiteRequest& request) {
  SoftMaxCases cases;
  if (request.size == SuiteSize::timing) {
    for (const Shape& ne : {Shape{4096, 4096, 5, 1}, {1024, 1024, 10, 1}, {77, 4096, 5, 1}})
      add_shaped(cases, {}, ne);
    return cases;
  }
  if (request.size == SuiteSize::classic) {
    add_classic_soft_max(cases);
    return cases;
  }
  for (const SoftMax& op : feature_combinations()) {
    add_shaped(cases, op, {33, 5, 3, 2}, {2, 2});
    add_shaped(cases, op, {1025, 5, 1, 1});
  }
  add_shaped(cases, {.mask = true, .sinks = true}, {32001, 5, 1, 1});
  if (request.size == SuiteSize::quick) return cases;
  add_heads(cases);
  add_row_lengths(cases, request);
  add_row_counts(cases, request);
  // Offsets past 2^31 bytes, then past 2^31 elements.
  if (request.thorough()) {
    for (const int64_t heads : {33, 129})
      add_shaped(cases, {.inplace = true}, {4096, 4096, heads, 1});
  }
  return cases;
}

}  // namespace test_ops
