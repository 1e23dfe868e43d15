#pragma once

#include "ops/elementwise/elementwise.hpp"

namespace test_ops {

/// A function of each element.
struct Unary {
  /// What sets one op apart.
  struct Member {
    const Operator& op;
    Arguments arguments{};
    /// What test-backend-ops calls the shape.
    std::string_view shape_key = "ne_a";
    /// Further values of the operator's attributes for the suite to try, a set at a time.
    std::vector<std::vector<float>> other_constants{};
    Shown constants_shown = Shown::in_peer_text;
    bool takes_f16 = true;
    Shown in_place_shown = Shown::never;
  };

  static constexpr Axes axes = row_axes;

  explicit Unary(const Member& own);

  const Member* member;
  std::string_view name;
  Type type{};
  Shape ne{128, 2, 2, 2};
  int64_t v = dense_rows;
  std::vector<float> constants;
  bool inplace;

  Fields fields();
  /// test-backend-ops has two tests of some ops, which name the shape differently.
  bool assign_alias(std::string_view key, std::string_view value);
  Graph graph() const;
  double work() const { return elementwise_work(ne); }
  void generate(const Sample& sample) const;
  std::vector<Unary> suite(const SuiteRequest& request) const;
};

const std::vector<Unary::Member>& unary_ops();

}  // namespace test_ops
