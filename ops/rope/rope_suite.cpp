// The ROPE cases of each suite. Each rule hunts one kind of bug.

#include "ops/rope/rope.hpp"

namespace test_ops {
namespace {

using RopeCases = std::vector<Rope>;

/// Plain, linear, and YaRN as test-backend-ops has it; then Llama 3, and YaRN as models have it.
RopeCases rope_scalings(bool classic) {
  RopeCases scalings = {
      {}, {.fs = 0.25F, .ff = true}, {.fs = 1.4245F, .ef = 0.7465F, .af = 1.4245F}};
  if (classic) return scalings;
  scalings.push_back({.n_ctx = 131072, .ff = true, .freq_base = 500000});
  scalings.push_back({.n_ctx = 131072,
                      .fs = 0.03125F,
                      .ef = 1,
                      .freq_base = 150000,
                      .n_ctx_orig = 4096,
                      .beta_fast = 32});
  scalings.push_back({.n_ctx = 8192,
                      .fs = 0.25F,
                      .ef = 0.5F,
                      .af = 0.75F,
                      .ff = true,
                      .n_ctx_orig = 2048,
                      .beta_fast = 32,
                      .beta_slow = 2});
  scalings.push_back({.n_ctx = 1 << 20, .freq_base = 1e7F});
  return scalings;
}

/// A backend has a kernel for each type and mode.
RopeCases rope_kernels(const RopeCases& scalings) {
  RopeCases combinations;
  for (const char* type : {"f32", "f16"}) {
    for (const Rotation::Mode mode : {Rope::normal, Rope::neox}) {
      for (Rope op : scalings) {
        op.type = type_named(type);
        op.mode = mode;
        combinations.push_back(op);
      }
    }
  }
  return combinations;
}

Rope& add_rope(RopeCases& cases, Rope op, const Shape& ne, int64_t turned) {
  op.ne_a = ne;
  op.n_dims = turned;
  return cases.emplace_back(op);
}

/// Whole and partial rotation, on each kind of view, in place or not. All dimensions are unequal.
void add_rope_layouts(RopeCases& cases, const RopeCases& kernels) {
  for (const Rope& kernel : kernels) {
    for (const Rope::Part view : {Rope::dense, Rope::corner, Rope::second_half}) {
      for (const bool inplace : {false, true}) {
        Rope op = kernel;
        op.v = view;
        op.inplace = inplace;
        add_rope(cases, op, {36, 5, 3, 2}, inplace == (view == Rope::corner) ? 36 : 20);
        add_rope(cases, op, {36, 3, 5, 1}, inplace == (view == Rope::corner) ? 20 : 36);
      }
    }
    add_rope(cases, kernel, {48, 3, 2, 1}, 16).n_offs = 8;
  }
}

/// The sections of test-backend-ops, and those of Qwen's models, which reach every position.
void add_rope_sections(RopeCases& cases, const RopeCases& kernels) {
  RoundRobin<Rope::Part> views(
      {Rope::dense, Rope::corner, Rope::dense, Rope::second_half, Rope::dense});
  for (Rope op : kernels) {
    const bool own_sections = op.mode == Rope::neox;
    for (const Rotation::Mode mode : {Rope::multi, Rope::interleaved_multi, Rope::vision}) {
      op.mode = mode;
      op.v = views.next();
      op.sections = !own_sections          ? Shape{}
                    : mode == Rope::vision ? Shape{9, 11}
                                           : Shape{5, 7, 3, 2};
      add_rope(cases, op, {40, 5, 3, 2}, 40);
      if (mode != Rope::vision)
        add_rope(cases, op, {48, 3, 5, 1}, 40).n_offs = own_sections ? 4 : 0;
    }
  }
  add_rope(cases, {.mode = Rope::multi, .sections = {16, 24, 24, 0}}, {128, 3, 65, 1}, 128);
  add_rope(cases, {.mode = Rope::interleaved_multi, .sections = {24, 20, 20, 0}}, {128, 3, 65, 1},
           128);
}

}  // namespace

std::vector<Rope> Rope::suite(const SuiteRequest& request) {
  if (request.size == SuiteSize::timing) return {{.ne_a = {128, 32, 512, 1}, .n_dims = 128}};
  RopeCases cases;
  const RopeCases kernels = rope_kernels(rope_scalings(request.size == SuiteSize::classic));
  for (const Rope& op : kernels) {
    add_rope(cases, op, {128, 8, 2, 1}, 128);
    add_rope(cases, op, {80, 3, 4, 2}, 32).v = Rope::corner;
  }
  if (request.size == SuiteSize::classic || request.size == SuiteSize::quick) return cases;

  add_rope_layouts(cases, kernels);
  add_rope_sections(cases, kernels);
  RoundRobin<Rope> next(kernels);
  for (const int64_t pairs : tile_edges(1024, true)) {
    add_rope(cases, next.next(), {2 * pairs, 3, 2, 1}, 2 * pairs);
    add_rope(cases, next.next(), {2 * pairs, 2, 3, 1}, (pairs + 1) / 2 * 2);
  }
  for (const int64_t tokens : tile_edges(512, false))
    add_rope(cases, next.next(), {8, 3, tokens, 1}, 8);
  for (const Shape& ne : row_count_edges(request, 4)) add_rope(cases, next.next(), ne, 4);
  if (request.thorough())
    add_rope(cases, {.type = type_named("f16"), .inplace = true}, {128, 128, 131073, 1}, 128);
  return cases;
}

}  // namespace test_ops
