#pragma once

#include "ops/composite/lowering.hpp"

namespace test_ops {

/// Any graph of ops, or a sequence of two, written as a script.
class GraphCase {
 public:
  static constexpr std::string_view name = "GRAPH";
  static constexpr Axes axes = row_axes;

  /// A norm with its weights.
  GraphCase() = default;
  /// Throws std::invalid_argument.
  GraphCase(const Script& script, const Types& types);
  /// None if the script makes no sense, or has a node that we cannot judge.
  static std::optional<GraphCase> if_judged(const Script& script, const Types& types);
  /// For a graph that a ggml has built, and so takes the operands of. Throws std::invalid_argument.
  static GraphCase as_built(Script script, const Types& types);

  const std::string& text() const { return contents().text; }
  Script script() const { return Script::parse(text()); }
  /// Of the graph that is judged.
  const LoweredScript& lowered() const { return contents().later; }
  /// Those that its script may need.
  const Types& types() const { return contents().types; }
  std::vector<Case> node_cases() const;
  /// The same text and data, but the result of every node is judged.
  GraphCase with_intermediates() const;

  /// Its script takes their place.
  static Fields fields() { return {}; }
  Graph graph() const { return lowered().graph; }
  std::string missing_variant() const;
  double work() const;
  double flops() const;
  int64_t scratch_bytes() const;
  void generate(const Sample& sample) const;
  void generate_earlier(const Sample& sample) const;
  static std::vector<GraphCase> suite(const SuiteRequest& request);

 private:
  struct Contents {
    std::string text;
    Types types;
    LoweredScript later;
    bool checks_operands = true;
    std::optional<LoweredScript> earlier{};
  };

  const Contents& contents() const;

  std::shared_ptr<const Contents> contents_;
};

}  // namespace test_ops
