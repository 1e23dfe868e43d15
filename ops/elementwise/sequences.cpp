// ARANGE, TIMESTEP_EMBEDDING, ADD_ID and ADD1: elements that depend on a position or a number.
#include <cmath>

#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"
#include "ops/product/routing.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

struct Arange {
  static constexpr std::string_view name = "ARANGE";
  static constexpr Axes axes = row_axes;

  Type type{};
  float start = 0;
  float stop = 10;
  float step = 1;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"start", &start, Shown::always},
            {"stop", &stop, Shown::always},
            {"step", &step, Shown::always}};
  }

  Graph graph() const { return single_node(*this, {}); }

  std::string missing_variant() const { return unless_one_of(type, {"f32"}); }
  static void generate(const Sample& /*sample*/) {}

  static std::vector<Arange> suite(const SuiteRequest& request) {
    SuiteCases<Arange> cases{{{}, {Type{}, -3.3F, 7, 0.37F}},
                             {{Type{}, 0, 70001, 1}, {Type{}, 1e6F, 1.001e6F, 0.3F}}};
    for (const int64_t count : tile_edges(1024, false))
      cases.standard.push_back({Type{}, -1, static_cast<float>(count) / 2 - 1, 0.5F});
    return cases.of(request);
  }
};

struct TimestepEmbedding {
  static constexpr std::string_view name = "TIMESTEP_EMBEDDING";
  static constexpr Axes axes = row_axes;

  Type type{};
  /// The first is the count of times.
  Shape ne_a{2, 1, 1, 1};
  int64_t dim = 320;
  int64_t max_period = 10000;

  Fields fields() {
    return {{"type", &type, Shown::always},
            {"ne_a", ne_a, Shown::always},
            {"dim", &dim, Shown::always},
            {"max_period", &max_period}};
  }

  Graph graph() const { return single_node(*this, {{type, ne_a}}); }

  static void generate(const Sample& sample) {
    // An angle's rounding grows with the time, and hides nothing at a small one.
    if (sample.draw.profile == Profile::exact) return draw_among(sample, 0, {1, 2, 3, 5, 8, 13});
    draw_between(sample, 0, 0, sample.draw.profile == Profile::uniform ? 1 : 1000);
  }

  static std::vector<TimestepEmbedding> suite(const SuiteRequest& request) {
    SuiteCases<TimestepEmbedding> cases{{{}, {Type{}, {5, 1, 1, 1}, 33, 100}},
                                        {{Type{}, {65537, 1, 1, 1}, 2}}};
    for (const int64_t length : tile_edges(1024, false))
      cases.standard.push_back({Type{}, {3, 1, 1, 1}, std::max<int64_t>(length, 2)});
    return cases.of(request);
  }
};

/// Adds to each row the bias of the expert that it came from.
struct AddId {
  static constexpr std::string_view name = "ADD_ID";
  static constexpr Axes axes = row_axes;

  Type type_a{};
  Type type_b{};
  int64_t n_embd = 128;
  int64_t n_experts = 16;
  int64_t n_experts_used = 8;
  int64_t n_token = 10;
  /// Some ids are -1, and add nothing.
  bool skip = false;

  Fields fields() {
    return {{"type_a", &type_a, Shown::always},
            {"type_b", &type_b},
            {"n_embd", &n_embd, Shown::always},
            {"n_experts", &n_experts, Shown::always},
            {"n_experts_used", &n_experts_used, Shown::always},
            {"n_token", &n_token, Shown::always},
            later_key("skip", &skip)};
  }

  Graph graph() const {
    Graph result = dense_inputs(ops::add_id, {{type_a, {n_embd, n_experts_used, n_token, 1}},
                                              {type_b, {n_embd, n_experts, 1, 1}}});
    result.inputs.emplace_back(add_routing(result, n_experts, n_experts_used, n_token));
    return single_node(ops::add_id, std::move(result), *this);
  }

  void generate(const Sample& sample) const {
    for (const uint16_t input : {0, 1}) draw_terms(sample, input);
    generate_routing(sample, 2, n_experts);
    if (skip) skip_experts(sample, 2);
  }

  static std::vector<AddId> suite(const SuiteRequest& request) {
    SuiteCases<AddId> cases{{{}, {Type{}, Type{}, 37, 4, 4, 3}},
                            {{Type{}, Type{}, 2, 70001, 3, 2}, {Type{}, Type{}, 2, 3, 2, 65537}}};
    for (const int64_t size : tile_edges(1024, false)) {
      cases.standard.push_back({Type{}, Type{}, size, 7, 2, 3});
      if (size < 260) cases.standard.push_back({Type{}, Type{}, 5, size + 1, (size + 1) / 2, size});
    }
    return cases.of(request);
  }
};

/// Adds one number to each element.
struct AddOne {
  static constexpr std::string_view name = "ADD1";
  static constexpr Axes axes = row_axes;

  Type type{};
  Shape ne{10, 5, 4, 3};
  /// The number is an f32, whatever the tensor's type.
  bool wide = false;

  Fields fields() {
    return {
        {"type", &type, Shown::always}, {"ne", ne, Shown::always}, {"wide", &wide, Shown::never}};
  }

  Graph graph() const {
    return single_node(*this, {{type, ne}, {wide ? Type{} : type, {1, 1, 1, 1}}});
  }

  static void generate(const Sample& sample) { draw_all_terms(sample); }

  static std::vector<AddOne> suite(const SuiteRequest& request) {
    SuiteCases<AddOne> cases{{{}}};
    for (const char* narrow : {"f16", "bf16"}) {
      for (const bool in_f32 : {false, true})
        cases.standard.push_back({type_named(narrow), {37, 5, 3, 2}, in_f32});
    }
    for (const Shape& shape : edge_shapes(request)) cases.standard.push_back({Type{}, shape});
    return cases.of(request);
  }
};

}  // namespace

void add_sequence_ops(Recipes& ops) {
  ops.push_back(describe(Family::elementwise, Arange{}));
  ops.push_back(describe(Family::elementwise, TimestepEmbedding{}));
  ops.push_back(describe(Family::elementwise, AddId{}));
  ops.push_back(describe(Family::elementwise, AddOne{}));
}

}  // namespace test_ops
