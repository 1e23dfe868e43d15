#include "ops/composite/graph_case.hpp"

#include <gmock/gmock.h>

#include "ops/cases/case_text.hpp"
#include "ops/composite/generated/patterns.hpp"
#include "ops/composite/generated/random_graphs.hpp"
#include "ops/composite/generated/variations.hpp"

namespace test_ops {
namespace {

const std::string weighted_norm = "x=f32[64,5],w=f32[64],n=rms_norm[x],y=mul[n,w]";

Graph graph_from(const std::string& script) {
  return graph_of(parse_case("GRAPH(" + script + ")"));
}

std::vector<std::string> judged_names(const std::string& script) {
  const Graph graph = graph_from(script);
  std::vector<std::string> names(graph.outputs.size());
  std::ranges::transform(graph.outputs, names.begin(),
                         [&](const View& output) { return graph.storages[output.storage].name; });
  return names;
}

TEST(GraphCase, AsksOnlyForTensorsThatNoFusionRemoves) {
  using testing::ElementsAre;
  EXPECT_THAT(judged_names(weighted_norm), ElementsAre("y"));
  EXPECT_THAT(judged_names(weighted_norm + ",out=[n]"), ElementsAre("n", "y"));
  EXPECT_THAT(judged_names(weighted_norm + ",m=q4_0[64,8],u=mul_mat[m,y],z=silu[u]"),
              ElementsAre("y", "z"));
}

TEST(GraphCase, ComputedActivationsAreFreeToBeReusedEvenByAProduct) {
  const Graph graph =
      graph_from("x=f32[64,1],w=f16[64,8],b=f32[8],u=mul_mat[w,x],y=add[u,b],memory=computed");
  const Graph& device = graph.on_device();
  ASSERT_EQ(device.nodes.size(), 3);
  const size_t computed = device.nodes[0].output.storage;
  EXPECT_TRUE(device.reuses_memory);
  EXPECT_TRUE(device.nodes[1].reads(computed));
  EXPECT_FALSE(device.holds_output(computed));
}

TEST(GraphCase, ASequenceMayChangeNothingButAType) {
  std::vector<std::string> texts;
  for (const Script& script :
       type_changes_into({Script::parse("x=f32[64,5],c=f16[64,5],y=cpy[x,c]"), known_types()}))
    texts.push_back(script.text());
  EXPECT_THAT(texts, testing::Contains("x=f32[64,5],c=bf16->f16[64,5],y=cpy[x,c]"));
}

TEST(GraphCase, TakesAnyStridesIfItsOperandsAreUnchecked) {
  const Graph graph = graph_from(
      "x=f32[8,2],v=view[x,ne=[3,2],nb=[8,36],offset=8],y=soft_max[v],operands=unchecked");
  const View& read = graph.nodes.at(0).inputs.at(0).value();
  EXPECT_EQ(read.offset, 8);
  EXPECT_EQ(read.layout.strides, (Shape{8, 36, 0, 0}));
}

TEST(GraphCase, MakesTwoGraphsOfAnArrow) {
  const Graph graph = graph_from("x=f32[32->64,5],y=relu->silu[x]");
  ASSERT_NE(graph.earlier, nullptr);
  EXPECT_EQ(graph.earlier->nodes.at(0).op, &ops::relu);
  EXPECT_EQ(graph.earlier->output_elements(), 32 * 5);
  EXPECT_EQ(graph.nodes.at(0).op, &ops::silu);
  EXPECT_EQ(graph.output_elements(), 64 * 5);
}

TEST(GraphCase, NamesWhatIsWrongWithAScript) {
  const std::vector<std::pair<std::string, std::string>> scripts_and_causes = {
      {"x=f32[8],y=rms_nrom[x]", "rms_norm"},
      {"x=f32[8],y=relu[z]", "'z'"},
      {"x=f32[8],y=rms_norm[x,epsilon=1]", "'epsilon'"},
      {"x=f32[8],y=add[x]", "operand 2 is missing"},
      {"x=f32[8],w=f32[3],y=mul[x,w]", "must divide"},
      {"x=f32[8],v=view[x,ne=[4],at=[5]],y=relu[v]", "must lie within"},
      {"x=f32[8,2],v=view[x,ne=[4,2],nb=[4,36],offset=16],y=relu[v]",
       "within its operand's memory"},
      {"x=f32[8,2],v=view[x,ne=[4,2],nb=[4,18]],y=relu[v]", "whole blocks of 4 bytes"},
      {"x=f32[8,4],t=transpose[x],y=soft_max[t]", "copy it with cont"},
      {"x=f32[8],i=f32[2],y=get_rows[x,i]", "should be i32[2]"},
      {"x=f32[8],a=silu[x,inplace=1],b=relu[x]", "has written over"},
      {"x=f32[8],a=relu[x],y=mul_mat[x,a],b=neg[a,inplace=1]", "write over a copy"},
      {"k=f32[2,2,2,4],x=f32[4,4,4,1],y=im2col_3d[k,x,IC=2]", "would be empty"},
      {"x=f32[8],y=cpy[x,type_dst=i32],b=i32[8],z=count_equal[y,b]", "come from a ranking"},
      {"a=f32[8,8],b=f32[8,4],s=silu[a],y=mul_mat_hadamard[s,b]", "nothing has written"},
      {"a=f32[16,16],b=f32[8,4],s=view[a,ne=[8,8]],y=mul_mat_hadamard[s,b]", "a whole input"},
      {"a=f32[2,4],m=argmax[a],t=f32[8,4],c=f32[8,4],y=set_rows[t,c,m]", "must differ"},
      {"q=f32[8],g=f32[1],s=f32[8,8],v=f32[8],b=f32[1],y=gated_delta_net[q,q,v,g,b,s,K=3],z=neg[y]",
       "does not write all"},
      {"a=f32[8,8],b=f32[2,8],s=tri[a],y=solve_tri[s,b]", "nothing has written"},
      {"x=f32[8],y=acc[x,x]", "nb1 is missing"},
      {"x=f32[8],a=gelu[x],y=sqrt[a]", "may be negative"}};
  for (const auto& entry : scripts_and_causes) {
    EXPECT_THAT([&] { graph_from(entry.first); },
                testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(entry.second)));
  }
}

TEST(GraphCase, HasEachKindOfNearMiss) {
  std::vector<std::string> texts;
  for (const std::string& pattern : {weighted_norm, {"x=f32[64,5],w=f32[64,7],y=mul_mat[w,x]"}}) {
    for (const Script& miss : near_misses({Script::parse(pattern), known_types()})) {
      if (GraphCase::if_judged(miss, known_types())) texts.push_back(miss.text());
    }
  }
  for (const char* broken :
       {"mul[fresh,n]", "mul[n,n]", "out=[n]", "w=f16[", "view[", "fresh=f32[1]", "=norm["})
    EXPECT_THAT(texts, testing::Contains(testing::HasSubstr(broken)));
}

TEST(GraphCase, VariesAGraphThatHasTheNamesOfAVariation) {
  const GraphCase graph(Script::parse("whole=f32[8,2],twin=f32[8],fresh=abs[whole],part=neg[fresh],"
                                      "other=mul[part,twin],stranger=neg[other]"),
                        known_types());
  for (const std::vector<Script>& scripts : {near_misses(graph), sequences_into(graph)}) {
    EXPECT_FALSE(scripts.empty());
    for (const Script& script : scripts) EXPECT_NO_THROW(Script::parse(script.text()));
  }
}

TEST(GraphCase, IsNotMadeFromAScriptWhoseTextWouldBeRefused) {
  Script script = Script::parse("x=f32[8],y=neg[x]");
  script.statements.insert(script.statements.begin(), {"x", "f32", {"4"}});
  EXPECT_FALSE(GraphCase::if_judged(script, known_types()));
}

TEST(GraphCase, CanJudgeEveryPatternThatIsWrittenOut) {
  for (const auto* patterns : {&fused_patterns(), &single_nodes()}) {
    for (const Pattern& pattern : *patterns)
      EXPECT_EQ(GraphCase(pattern.with(pattern.usual), known_types()).missing_variant(), "")
          << pattern.text;
  }
}

TEST(GraphCase, ReadsBackTheTextOfRandomGraphs) {
  for (uint64_t i = 0; i < 50; ++i) {
    Stream stream(1, i, 0);
    const std::string text =
        case_text(random_graph(stream, {type_named("q4_0"), type_named("f16")}));
    EXPECT_EQ(case_text(parse_case(text)), text);
  }
}

}  // namespace
}  // namespace test_ops
