#include <fmt/format.h>

#include <set>

#include "ops/composite/generated/blocks.hpp"
#include "ops/composite/generated/patterns.hpp"
#include "ops/composite/generated/random_graphs.hpp"
#include "ops/composite/generated/scheduled_graphs.hpp"
#include "ops/composite/generated/variations.hpp"
#include "ops/require.hpp"

namespace test_ops {
namespace {

class GraphSuite {
 public:
  explicit GraphSuite(const SuiteRequest& request) : request_(request) {}

  std::vector<GraphCase> build() {
    for (const Pattern& pattern : fused_patterns()) add_valid(pattern.with(pattern.usual));
    if (request_.size != SuiteSize::quick) add_variations();
    if (request_.scheduling != Scheduling::none) {
      for (const Script& script : scheduled_graphs(request_.size)) add_valid(script);
    }
    if (request_.scheduling == Scheduling::tensors) {
      std::erase_if(cases_,
                    [](const GraphCase& one) { return !one.lowered().graph.has_whole_weights(); });
    }
    return std::move(cases_);
  }

 private:
  void add_variations() {
    for (const Pattern& pattern : fused_patterns()) {
      // The size of a row matters to a kernel, and not to a cut between layers.
      if (request_.scheduling != Scheduling::layers) add_edges(pattern);
      if (request_.arranges_memory && request_.scheduling == Scheduling::none)
        add_as_in_a_model(pattern);
      for (const Script& miss : near_misses(usual(pattern))) add_in_both_layouts(miss);
      if (request_.arranges_memory) {
        for (const Script& form : bf16_forms(usual(pattern))) add_in_both_layouts(form);
      }
      add_sequences(pattern);
    }
    for (const Pattern& pattern : single_nodes()) add_sequences(pattern);
    add_blocks();
    add_sliced_experts();
    for (uint64_t i = 0; i < (request_.thorough() ? 4000 : 400); ++i) {
      Stream stream(stream_key(0, "random graphs"), i, 0);
      GraphCase drawn = random_graph(stream, weights_);
      if (request_.scheduling == Scheduling::none) {
        cases_.push_back(std::move(drawn));
      } else {
        add(drawn.script());
      }
    }
  }

  static GraphCase usual(const Pattern& pattern) {
    return {pattern.with(pattern.usual), known_types()};
  }

  bool add(Script script) {
    // A scheduler always reuses memory, so the two layouts would be one.
    script.reuses_memory = script.reuses_memory || request_.scheduling != Scheduling::none;
    if (!seen_.insert(script.text()).second) return false;
    const auto made = if_usual(script);
    if (made) cases_.push_back(*made);
    return made.has_value();
  }

  void add_in_both_layouts(Script script) {
    if (!add(script)) return;
    script.reuses_memory = true;
    add(script);
  }

  /// A variation may be ill-typed and is then left out. A graph that is written out must not be.
  void add_valid(const Script& script) {
    with_context(script.text(), [&] { return GraphCase(script, known_types()); });
    add_in_both_layouts(script);
  }

  /// Where the gate and up weights share a tensor, each has gaps between its experts.
  void add_sliced_experts() {
    const Pattern pattern{
        "both={t}[256,64,4],w=view[both,at=[0,32],ne=[256,32,4]],x=f32[256,1,{n}],i=i32[2,{n}],"
        "u=mul_mat_id[w,x,i]"};
    for (const char* type : {"f32", "f16", "q4_0"}) {
      for (const char* tokens : {"1", "3", "33"}) add_valid(pattern.with({"", tokens, type}));
    }
  }

  /// A fused kernel has its own remainder loops and its own hand-overs.
  void add_edges(const Pattern& pattern) {
    std::vector<std::string> names;
    for (const Type& type : weights_) names.push_back(type.name);
    RoundRobin<std::string> types(names);
    RoundRobin<bool> reused({false, true, false});
    const auto add_sized = [&](const std::string& lanes, const std::string& rows) {
      Script script = pattern.with({lanes, rows, types.next()});
      script.reuses_memory = reused.next();
      return add(script);
    };
    for (const int64_t lanes : tile_edges(pattern.has_weights() ? 64 : 2048, false)) {
      // ROPE takes only even rows.
      if (!add_sized(std::to_string(lanes), pattern.usual.rows))
        add_sized(std::to_string(lanes + 1 + lanes % 4 / 3 * 2), pattern.usual.rows);
    }
    for (const int rows : {1, 2, 4, 5, 8, 9, 17, 33, 65})
      add_sized(pattern.usual.lanes, std::to_string(rows));
    for (size_t i = 0; pattern.has_weights() && i < names.size(); ++i) {
      for (const char* rows : {"1", "2"}) add_in_both_layouts(pattern.with({"32", rows, names[i]}));
    }
  }

  /// A fused result may then lie over an operand. A device shows that only if some of its blocks
  /// start after others have ended.
  void add_as_in_a_model(const Pattern& pattern) {
    std::vector<PatternSizes> all = {pattern.usual};
    if (!request_.on_host && pattern.has_weights()) {
      all.insert(all.end(), {{"2048", "1", "f16", "2048"},
                             {"1024", "1", "f16", "2048"},
                             {"1024", "2", "q4_K", "2048"},
                             {"512", "300", "q8_0", "512"}});
    } else if (!request_.on_host) {
      all.insert(all.end(), {{"32", "4099"}, {"4096", "33"}});
    }
    for (const PatternSizes& sizes : all) {
      Script script = pattern.with(sizes);
      script.reuses_memory = script.computes_activations = true;
      add(script);
    }
  }

  void add_sequences(const Pattern& pattern) {
    std::vector<Script> scripts = sequences_into(usual(pattern));
    const auto& [lanes, rows, type, depth] = pattern.usual;
    const auto from = [](const std::string& size, int64_t factor) {
      return fmt::format("{}{}{}", parse_integer(size) * factor, arrow, size);
    };
    const auto to = [](const std::string& size, int64_t factor) {
      return fmt::format("{}{}{}", size, arrow, parse_integer(size) * factor);
    };
    for (const PatternSizes& sizes : {PatternSizes{lanes, from(rows, 2), type},
                                      {lanes, to(rows, 2), type},
                                      {from(lanes, 2), rows, type},
                                      {to(lanes, 2), rows, type},
                                      {lanes, rows, "q8_0->" + type}})
      scripts.push_back(pattern.with(sizes));
    std::ranges::move(type_changes_into(usual(pattern)), std::back_inserter(scripts));
    RoundRobin<bool> reused({false, true});
    for (Script& script : scripts) {
      script.reuses_memory = reused.next();
      add(script);
    }
  }

  void add_blocks() {
    RoundRobin<std::string> weights({"q4_0", "f16", "q4_K", "q8_0", "bf16"});
    RoundRobin<bool> head_norms({false, true, true});
    for (const int64_t tokens : {1, 2, 13, 33}) {
      for (const bool experts : {false, true}) {
        for (const char* cache : {"f16", "q8_0"})
          add_valid(
              TransformerBlock{weights.next(), cache, tokens, true, experts, head_norms.next()}
                  .script());
        add_valid(TransformerBlock{weights.next(), "f16", tokens, false, experts, head_norms.next()}
                      .script());
      }
    }
  }

  const SuiteRequest& request_;
  const Types weights_ = kernel_families({});
  std::set<std::string> seen_;
  std::vector<GraphCase> cases_;
};

}  // namespace

std::vector<GraphCase> GraphCase::suite(const SuiteRequest& request) {
  // test-backend-ops has its fusions as ops of their own, and so have we for timing.
  if (request.size == SuiteSize::classic || request.size == SuiteSize::timing) return {};
  return GraphSuite(request).build();
}

}  // namespace test_ops
