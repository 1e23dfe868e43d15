// The derivatives that the tape gives, against differences of the same formulas.
#include "reference/bounded/tape.hpp"
#include "reference/evaluate.hpp"
#include "tests/reference/result_of.hpp"

namespace test_ops {
namespace {

TEST(Tape, HasTheSlopeOfEachFunction) {
  using B = Bounded;
  const std::vector<B (*)(B)> functions = {exp,
                                           expm1,
                                           log,
                                           sqrt,
                                           tanh,
                                           erf,
                                           erfc,
                                           sin,
                                           cos,
                                           sigmoid,
                                           softplus,
                                           square,
                                           [](B x) { return abs(-x); },
                                           [](B x) { return (x - 3) / (x * x + 1); },
                                           [](B x) { return max(x, 0.25) + 2 * min(x, 0.5); }};
  for (size_t i = 0; i < functions.size(); ++i) {
    for (const double at : {0.1, 0.4, 2.0}) {
      const Tape tape;
      const B x = Tape::variable(at);
      const double difference =
          (functions[i](at + 1e-6).value - functions[i](at - 1e-6).value) / 2e-6;
      EXPECT_NEAR(Tape::derivatives(functions[i](x), nullptr)[x.step].value, difference, 1e-7) << i;
    }
  }
}

double loss_of(const DrawnSample& drawn) {
  Graph graph = drawn.arena.graph;
  graph.nodes.pop_back();
  graph.outputs = {graph.nodes.back().output};
  return evaluate_outputs(graph, drawn.sample, {.products = ReferenceMode::f64})[0];
}

TEST(Gradients, AreTheSlopesOfTheLoss) {
  for (const char* text :
       {"RMS_NORM(ne=[5,2,1,1],grad)", "SOFT_MAX(ne=[5,2,1,1],scale=0.3,grad)",
        "MUL_MAT(m=2,n=3,k=4,nr=[2,1],grad)", "ROPE(ne_a=[6,1,2,1],n_dims=4,mode=2,v=2,grad)",
        "MUL(ne=[2,1,1,1],nr=[2,3,1,1],grad)", "CROSS_ENTROPY_LOSS(ne=[5,2,1,1],grad)"}) {
    const DrawnSample drawn(text);
    Values differences;
    for (const auto& view : std::span(drawn.arena.graph.nodes.back().inputs).subspan(2)) {
      const Tensor trained = drawn.sample.operands.tensor(view);
      for (std::byte* at = trained.data; at < trained.data + trained.extent();
           at += sizeof(float)) {
        const auto value = load<float>(at);
        const auto loss_at = [&](float moved) { return store(at, moved), loss_of(drawn); };
        const float above = value + 1e-4F;
        const float below = value - 1e-4F;
        differences.push_back((loss_at(above) - loss_at(below)) / (double{above} - below));
        store(at, value);
      }
    }
    EXPECT_THAT(drawn.expected(), is_about(differences)) << text;
  }
}

}  // namespace
}  // namespace test_ops
