#pragma once

#include "harness/json.hpp"
#include "ops/composite/graph_case.hpp"
#include "ops/tensor/picks.hpp"

namespace test_ops {

inline constexpr size_t largest_capture_bytes = 256 << 20;

/// Real values for a tensor of a graph, or for some of its rows.
struct CapturedTensor {
  /// Of its statement.
  std::string name;
  Type type;
  Shape shape;
  Picks picks;
  /// The picked part, packed densely.
  std::vector<std::byte> bytes;

  Layout layout() const { return Layout::dense(type, picked_shape(shape, picks)); }
};

/// A piece of a program's graph with the data that it got. docs/watch.md describes the file.
struct Capture {
  std::string case_text;
  /// 0 for a backend that has no such choice.
  int threads = 0;
  /// Where it was seen, for people.
  Json origin;
  std::vector<CapturedTensor> tensors;

  /// These throw std::invalid_argument.
  static Capture read(const std::string& path);
  void write(const std::string& path) const;

  /// For a backend that takes no graphs: the nodes whose operands were all captured.
  std::vector<Case> single_nodes() const;
  /// Puts its values over those that a sample drew. A smaller case, as `shrink` makes, gets the
  /// corner that fits.
  void fill(const Case& subject, const Sample& sample) const;

 private:
  GraphCase graph() const;
  const CapturedTensor* find(const std::string& name) const;
  void check() const;
  /// For each input of a node's own case, the captured tensor; none if one is missing.
  std::optional<std::vector<const CapturedTensor*>> inputs_of(const Statement& node) const;
};

/// As generate_inputs, and for Profile::capture with the capture's values over uniform ones.
void draw_inputs(const Case& subject, Sample sample, const std::optional<Capture>& capture);

}  // namespace test_ops
