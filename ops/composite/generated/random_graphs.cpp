#include "ops/composite/generated/random_graphs.hpp"

#include <fmt/format.h>

#include <cmath>

#include "ops/composite/generated/variations.hpp"
#include "ops/composite/simpler_graphs.hpp"

namespace test_ops {
namespace {

constexpr int64_t most_random_elements = 20000;

int64_t random_length(Stream& stream) {
  if (stream.one_in(2)) return int64_t{32} << stream.below(4);
  return stream.one_in(2) ? stream.between(1, 40) : (8 << stream.below(6)) + stream.between(-1, 2);
}

class RandomGraph {
 public:
  RandomGraph(Stream& stream, const Types& weight_types)
      : stream_(stream), weight_types_(weight_types) {}

  GraphCase make() {
    const Shape first = {random_length(stream_), stream_.pick(Sizes{1, 1, 2, 3, 5, 9}),
                         stream_.pick(Sizes{1, 1, 2, 3}), stream_.pick(Sizes{1, 1, 1, 2})};
    values_.push_back({input(first), first, input_size});
    const auto wanted = static_cast<size_t>(stream_.between(2, 11));
    while (ops_ < wanted) try_step();
    if (stream_.one_in(4))
      script_.kept = {values_[1 + stream_.below(std::ssize(values_) - 1)].name};
    script_.reuses_memory = !stream_.one_in(3);
    return {script_, known_types_and_weights()};
  }

 private:
  /// A dense f32 tensor, and about the largest size of its values.
  struct Value {
    std::string name;
    Shape shape;
    double size;
  };

  static constexpr double input_size = 8;

  Types known_types_and_weights() const {
    Types types = {Type{}, type_named("f16"), type_named("i32")};
    types.insert(types.end(), weight_types_.begin(), weight_types_.end());
    return types;
  }

  std::string add(std::string head, std::vector<std::string> operands,
                  std::map<std::string, std::string> parameters = {}) {
    std::string name = fmt::format("t{}", script_.statements.size());
    script_.statements.push_back(
        {name, std::move(head), std::move(operands), std::move(parameters)});
    return name;
  }

  std::string input(const Shape& shape, std::string type = "f32") {
    return add(std::move(type), shape_words(shape));
  }

  /// Mostly the last, so that chains form; the others get second readers.
  Value operand() { return stream_.one_in(4) ? stream_.pick(values_) : values_.back(); }

  void try_step() {
    const Script before = script_;
    const Value x = operand();
    const std::array steps = {&RandomGraph::function, &RandomGraph::binary,  &RandomGraph::binary,
                              &RandomGraph::norm,     &RandomGraph::product, &RandomGraph::by_rows,
                              &RandomGraph::movement};
    const double size = (this->*stream_.pick(steps))(x);
    const auto made = GraphCase::if_judged(script_, known_types_and_weights());
    const std::string& name = script_.statements.back().name;
    if (!made || size > 600 ||
        made->lowered().tensors.at(name).layout.elements() > most_random_elements) {
      script_ = before;
      return;
    }
    values_.push_back({name, made->lowered().tensors.at(name).layout.shape, size});
    ops_ = made->node_cases().size();
  }

  // Each step adds statements that read `x`, and returns the size of its result.

  double function(const Value& x) {
    const std::string head =
        stream_.pick(std::array{"silu", "gelu", "relu", "tanh", "sigmoid", "neg", "abs", "softplus",
                                "elu", "sqr", "scale", "gelu_erf"});
    if (head == "scale") {
      add(head, {x.name}, {{"scale", "0.25"}, {"bias", stream_.one_in(2) ? "0" : "0.5"}});
      return x.size / 4 + 1;
    }
    add(head, {x.name});
    return head == "sqr" ? x.size * x.size : head == "tanh" || head == "sigmoid" ? 1 : x.size + 1;
  }

  double binary(const Value& x) {
    Value other = stream_.pick(values_);
    if (!stream_.one_in(3)) {
      other = {"", x.shape, input_size};
      const bool broadcasts = !stream_.one_in(3);
      for (size_t i = 0; broadcasts && i < other.shape.size(); ++i)
        other.shape[i] = stream_.one_in(i == 0 ? 6 : 2) ? 1 : other.shape[i];
      other.name = input(other.shape);
    }
    const std::string head =
        stream_.pick(std::array{"add", "add", "mul", "mul", "sub", "swiglu", "geglu"});
    add(head,
        stream_.one_in(4) ? std::vector{other.name, x.name} : std::vector{x.name, other.name});
    return head == "add" || head == "sub" ? x.size + other.size : x.size * other.size;
  }

  double norm(const Value& x) {
    add(stream_.pick(std::array{"rms_norm", "rms_norm", "rms_norm", "norm", "l2_norm"}), {x.name},
        {{"eps", stream_.one_in(2) ? "1e-5" : "0.1"}});
    return 16;
  }

  double product(const Value& x) {
    const std::string type = stream_.pick(weight_types_).name;
    const std::string weights = input({x.shape[0], random_length(stream_), 1, 1}, type);
    add("mul_mat", {weights, x.name});
    return 2 * x.size;
  }

  double by_rows(const Value& x) {
    switch (stream_.below(4)) {
      case 0:
        add("soft_max", {x.name}, {{"scale", "0.5"}});
        return x.size < 100 ? 1 : x.size * x.size;
      case 1:
        add("rope", {x.name, input({x.shape[2], 1, 1, 1}, "i32")},
            {{"mode", stream_.one_in(2) ? "0" : "2"}});
        return 2 * x.size;
      case 2:
        add("mean", {x.name});
        return x.size;
      default:
        add("swiglu", {x.name}, {{"swapped", stream_.one_in(2) ? "0" : "1"}});
        return x.size * x.size;
    }
  }

  double movement(const Value& x) {
    const auto [lanes, rows, batches, outer] = x.shape;
    switch (stream_.below(6)) {
      case 0:
        add("cont",
            {add("permute", {x.name},
                 {{"axes", stream_.pick(std::array{"[0,2,1,3]", "[1,0,2,3]", "[0,1,3,2]"})}})});
        break;
      case 1:
        add("rms_norm",
            {add("view", {x.name}, {{"ne", shape_list({(lanes + 1) / 2, rows, batches, outer})}})},
            {{"eps", "1e-5"}});
        return 16;
      case 2:
        add("neg", {add("reshape", {x.name},
                        {{"ne", shape_list({lanes * rows, batches * outer, 1, 1})}})});
        break;
      case 3:
        add("cpy", {add("cpy", {x.name}, {{"type_dst", "f16"}})}, {{"type_dst", "f32"}});
        break;
      case 4:
        add("get_rows", {x.name, input({stream_.between(1, 4), batches, outer, 1}, "i32")});
        break;
      default:
        const Value other = stream_.pick(values_);
        add("concat", {x.name, other.name}, {{"dim", std::to_string(stream_.below(3))}});
        return std::max(x.size, other.size);
    }
    return x.size;
  }

  Stream& stream_;
  const Types& weight_types_;
  Script script_;
  std::vector<Value> values_;
  size_t ops_ = 0;
};

}  // namespace

GraphCase random_graph(Stream& stream, const Types& weight_types) {
  return RandomGraph(stream, weight_types).make();
}

GraphCase fuzzed_graph(const GraphCase& start, Stream& stream, const Types& weight_types) {
  if (stream.one_in(2)) return random_graph(stream, weight_types);
  GraphCase graph = start;
  for (int attempts = stream.between(1, 5); attempts > 0; --attempts) {
    Script changed = graph.script();
    if (graph.graph().earlier || stream.one_in(2)) {
      const Sizes sizes = sizes_in(changed);
      const int64_t old_size = sizes.empty() ? 0 : stream.pick(sizes);
      changed =
          resized(changed, old_size, old_size < 8 ? stream.between(1, 9) : random_length(stream));
    } else if (const auto choices = stream.one_in(6) ? sequences_into(graph) : near_misses(graph);
               !choices.empty()) {
      changed = stream.pick(choices);
    }
    changed.reuses_memory = stream.one_in(2);
    const auto made = if_usual(changed);
    if (made && made->work() <= std::max(3e7, start.work())) graph = *made;
  }
  return graph;
}

}  // namespace test_ops
