// The loss, and the steps of the optimizers.
#include "ops/cases/groups.hpp"
#include "ops/data/terms.hpp"

namespace test_ops {
namespace {

/// The mean over the rows of the cross entropy of labels with a soft max of logits; or its
/// gradient.
struct CrossEntropy {
  static constexpr Axes axes = row_axes;

  std::string_view name;
  Type type{};
  Shape ne{10, 5, 4, 3};

  bool backward() const { return name.ends_with("BACK"); }
  Fields fields() { return {{"type", &type, Shown::always}, {"ne", ne, Shown::always}}; }

  Graph graph() const {
    if (!backward()) return single_node(*this, {{type, ne}, {type, ne}});
    return single_node(*this, {{Type{}, {1, 1, 1, 1}}, {type, ne}, {type, ne}});
  }

  double work() const { return 2 * elementwise_work(graph()); }

  void generate(const Sample& sample) const {
    const uint16_t logits = backward() ? 1 : 0;
    if (backward()) draw_between(sample, 0, 0.25F, 2);
    draw_terms(sample, logits);
    draw_probabilities(sample, logits + 1);
  }

  std::vector<CrossEntropy> suite(const SuiteRequest& request) const {
    // The longest row outgrows a thread block's shared memory.
    SuiteCases<CrossEntropy> cases{{{name}, {name, Type{}, {133, 3, 1, 1}}},
                                   {{name, Type{}, {70001, 2, 1, 1}}}};
    for (const Shape& shape : edge_shapes(request, 3))
      cases.standard.push_back({name, Type{}, shape});
    return cases.of(request);
  }
};

/// Updates the weights in place, and with AdamW the running means too.
struct OptimizerStep {
  static constexpr Axes axes = row_axes;

  std::string_view name;
  Type type{};
  Shape ne{10, 5, 4, 3};

  bool is_adam() const { return name == ops::opt_step_adamw.name; }
  Fields fields() { return {{"type", &type, Shown::always}, {"ne", ne, Shown::always}}; }

  Graph graph() const {
    const DenseInput each{type, ne};
    if (!is_adam()) return single_node(*this, {each, each, {Type{}, {2, 1, 1, 1}}});
    return single_node(*this, {each, each, each, each, {Type{}, {7, 1, 1, 1}}});
  }

  double work() const { return 2 * elementwise_work(graph()); }

  void generate(const Sample& sample) const {
    const uint16_t settings = is_adam() ? 4 : 2;
    const bool hard = sample.draw.profile == Profile::hard;
    draw_all_terms(sample);
    // Large settings make each term count. The hard ones are those of a real first step.
    draw_between(sample, settings, 0.1F, 0.9F);
    if (hard) {
      sample.codecs.write_row(sample.input(settings), 0,
                              is_adam()
                                  ? std::vector{1e-3F, 0.9F, 0.999F, 1e-8F, 0.1F, 10.0F, 1000.0F}
                                  : std::vector{1e-3F, 0.1F});
    }
    if (is_adam()) draw_between(sample, 3, 0, hard ? 1e-6F : 1);
  }

  std::vector<OptimizerStep> suite(const SuiteRequest& request) const {
    SuiteCases<OptimizerStep> cases{{{name}}};
    for (const Shape& shape : edge_shapes(request)) cases.standard.push_back({name, Type{}, shape});
    return cases.of(request);
  }
};

}  // namespace

void add_learning_ops(Recipes& ops) {
  ops.push_back(describe(Family::training, CrossEntropy{"CROSS_ENTROPY_LOSS"}));
  ops.push_back(describe(Family::training, CrossEntropy{"CROSS_ENTROPY_LOSS_BACK"}));
  ops.push_back(describe(Family::training, OptimizerStep{"OPT_STEP_ADAMW"}));
  ops.push_back(describe(Family::training, OptimizerStep{"OPT_STEP_SGD"}));
}

}  // namespace test_ops
