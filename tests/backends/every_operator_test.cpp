// What must hold of every operator. A new one is tested by the quick suite's cases of its recipe.
#include <set>

#include "backends/ggml/graph.hpp"
#include "backends/ggml/import/import.hpp"
#include "backends/ggml/nodes/forms.hpp"
#include "ops/cases/case_text.hpp"
#include "ops/cases/suite.hpp"
#include "ops/composite/graph_case.hpp"
#include "ops/composite/node_keys.hpp"
#include "ops/composite/statements.hpp"
#include "reference/formula.hpp"
#include "tests/program.hpp"

namespace test_ops {
namespace {

using Role = ggml::SeenTensor::Role;

/// The same node on dense inputs.
Script script_of(const Node& node) {
  Script script;
  std::vector<std::string> operands;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    operands.push_back(node.has(i) ? fmt::format("x{}", i) : std::string(no_operand));
    if (node.has(i))
      script.statements.push_back({operands.back(), node.type(i).name, shape_words(node.shape(i))});
  }
  script.statements.push_back(statement_of(node, "y", operands));
  return script;
}

/// A few graphs of one node for each operator.
const std::vector<GraphCase>& one_node_graphs() {
  static const auto graphs = [] {
    std::vector<GraphCase> all;
    std::map<const Operator*, int> counts;
    for (const Case& subject : suite_cases({SuiteSize::quick, {Type{}, type_named("f16")}})) {
      const Node node = graph_of(subject).nodes.back();
      if (node.op != subject.op().own_operator) continue;
      const auto graph = GraphCase::if_judged(script_of(node), known_types());
      if (graph && ++counts[node.op] <= 12) all.push_back(*graph);
    }
    return all;
  }();
  return graphs;
}

void expect_same_attributes(const Node& got, const Node& wanted) {
  for (const Attribute& attribute : wanted.op->attributes) {
    // These only say which data is drawn.
    if (std::ranges::count(std::vector<std::string_view>{"n_ctx", "shift", "skip", "dup"},
                           attribute.name) > 0)
      continue;
    if (const auto* real = std::get_if<float>(&wanted.attribute(attribute.name))) {
      // ggml keeps some only after a softplus.
      EXPECT_NEAR(got.real(attribute.name), *real, wanted.is(ops::xielu) ? 1e-5 : 0)
          << attribute.name;
    } else {
      EXPECT_TRUE(got.attribute(attribute.name) == wanted.attribute(attribute.name))
          << attribute.name;
    }
  }
}

/// Each after its sources.
int see(const ggml::Library& library, const ggml::Tensor* tensor, Role role,
        std::vector<ggml::SeenTensor>& list) {
  const auto describe =
      reinterpret_cast<const char* (*)(const ggml::Tensor*)>(library.symbol("ggml_op_desc"));
  ggml::SeenTensor seen =
      ggml::see_tensor(*tensor, describe(tensor), *library.get_type_traits(tensor->type));
  seen.role = role;
  for (size_t i = 0; role == Role::node && i < seen.sources.size(); ++i) {
    if (tensor->src[i] != nullptr)
      seen.sources[i] = see(library, tensor->src[i], Role::operand, list);
  }
  list.push_back(seen);
  return static_cast<int>(list.size()) - 1;
}

void expect_round_trip(const ggml::Library& library, const GraphCase& sent) {
  SCOPED_TRACE(sent.text());
  const Graph graph = sent.graph();
  ggml::Context* context = library.init({ggml::context_bytes(library, graph), nullptr, true});
  const ggml::SampleTensors built = ggml::build_tensors(library, context, graph);
  std::vector<ggml::SeenTensor> seen;
  const auto computes = [&](const ggml::Tensor* tensor) {
    return library.op_name(tensor->op) != std::string_view("VIEW");
  };
  see(library, *std::ranges::find_if(built.nodes, computes), Role::node, seen);
  library.free(context);

  const Graph back = GraphCase(ggml::import_graph(seen), known_types()).graph();
  ASSERT_EQ(back.nodes.size(), 1);
  const Node& got = back.nodes[0];
  const Node& wanted = graph.nodes[0];
  ASSERT_EQ(got.op, wanted.op);
  EXPECT_TRUE(got.inputs == wanted.inputs);
  EXPECT_TRUE(got.output == wanted.output);
  EXPECT_TRUE(got.parts == wanted.parts);
  expect_same_attributes(got, wanted);
}

/// ggml 1.0 has removed these.
bool is_only_in_old_ggml(const GraphCase& graph) {
  const Node& node = graph.lowered().graph.nodes[0];
  return node.is(ops::add1) || node.is(ops::diag_mask_inf);
}

template <typename Installation>
class OperatorsOn : public Installation {
 protected:
  void expect_round_trips_and_passes(bool old) const {
    const ggml::Library library(this->library_folder);
    std::string cases;
    std::set<std::string_view> untested;
    for (const GraphCase& graph : one_node_graphs()) {
      if (is_only_in_old_ggml(graph) != old) continue;
      expect_round_trip(library, graph);
      cases += case_text(graph) + "\n";
      untested.insert(graph.graph().nodes[0].op->name);
    }
    this->write("cases.txt", cases);
    const Ran ran = this->jsonl(this->ggml + "-b CPU --seed 1 --cases cases.txt --known " SOURCE_DIR
                                             "/tolerances/known-ggml.toml");
    EXPECT_EQ(ran.status, 0) << ran.first("summary");
    for (const Record& result : ran.records("result")) {
      if (result["status"] == "pass")
        untested.erase(graph_of(parse_case(result["case"].get<std::string>())).nodes[0].op->name);
    }
    EXPECT_THAT(untested, testing::IsEmpty());
  }
};

using EveryOperator = OperatorsOn<GgmlTest>;
using EveryOldOperator = OperatorsOn<OldGgmlTest>;

TEST(Operators, EachHasAFormulaAFormAndARecipe) {
  for (const Operator* op : all_operators()) {
    EXPECT_NO_THROW(formula_of(*op)) << op->name;
    EXPECT_NE(ggml::form_of(*op), nullptr) << op->name;
    EXPECT_NO_THROW(recipe_named(op->name)) << op->name;
  }
}

TEST(Operators, AllThatRecipesUseAreListed) {
  for (const Case& subject : default_cases()) {
    for (const Node& node : graph_of(subject).nodes)
      EXPECT_TRUE(node.is(ops::reshape) || find_operator(node.op->name) == node.op)
          << node.op->name;
  }
}

TEST(Operators, EachIsANodeOfAGraphAndHasItsKeys) {
  std::set<const Operator*> missing(all_operators().begin(), all_operators().end());
  for (const GraphCase& graph : one_node_graphs()) {
    const Node& node = graph.lowered().graph.nodes.at(0);
    missing.erase(node.op);
    // These recipes choose the strides of their view by a rule, and a list with fewer numbers than
    // rows by a flag.
    if (node.is(ops::set) || node.is(ops::acc) || node.is(ops::get_rows_back)) continue;
    EXPECT_TRUE(is_case_of(keys_of(node), node)) << graph.text();
  }
  for (const Operator* op : missing) ADD_FAILURE() << op->name;
}

TEST_F(EveryOperator, ComesBackFromGgmlAsTheSameNodeAndPasses) {
  expect_round_trips_and_passes(false);
}

TEST_F(EveryOldOperator, ComesBackFromGgmlAsTheSameNodeAndPasses) {
  expect_round_trips_and_passes(true);
}

}  // namespace
}  // namespace test_ops
